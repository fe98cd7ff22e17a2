/* SPDX-License-Identifier: GPL-2.0-or-later */

/* The thread that looks up the addresses of submit hosts. */
#include <netdb.h>

#include "service/service_private.h"

static char **addresses_of(const char *host)
{
    struct addrinfo *found;
    if (getaddrinfo(host, nullptr, &(struct addrinfo){.ai_socktype = SOCK_STREAM}, &found) != 0)
        return nullptr;
    g_autoptr(GStrvBuilder) addresses = g_strv_builder_new();
    char text[NI_MAXHOST];
    for (const struct addrinfo *each = found; each; each = each->ai_next)
        if (getnameinfo(each->ai_addr, each->ai_addrlen, text, sizeof text, nullptr, 0,
                        NI_NUMERICHOST)
            == 0)
            g_strv_builder_add(addresses, text);
    freeaddrinfo(found);
    return g_strv_builder_end(addresses);
}

void resolving_ask(struct service *service)
{
    GHashTable *hosts = engine_unresolved_hosts(service->engine);
    GHashTableIter iterator;
    if (!hosts)
        return;
    g_hash_table_iter_init(&iterator, hosts);
    for (void *host; g_hash_table_iter_next(&iterator, &host, nullptr);) {
        if (!g_hash_table_add(service->hosts_asked, g_strdup(host)))
            continue;
        g_queue_push_tail(&service->hosts_to_resolve, g_strdup(host));
        g_cond_broadcast(&service->probes_wanted);
    }
}

void *run_resolving(void *data)
{
    struct service *service = data;
    g_autoptr(GMutexLocker) locked = g_mutex_locker_new(&service->lock);
    while (!service_is_stopping(service)) {
        g_autofree char *host = g_queue_pop_head(&service->hosts_to_resolve);
        if (!host) {
            g_cond_wait(&service->probes_wanted, &service->lock);
            continue;
        }
        g_mutex_unlock(&service->lock);
        g_auto(GStrv) addresses = addresses_of(host);
        if (!addresses)
            host_log(service->host, MESSAGE_ERROR,
                     "submit host %s has no address, so rules by subnet pass its jobs by; lanai "
                     "reload tries again",
                     host);
        g_mutex_lock(&service->lock);
        if (addresses)
            engine_set_addresses(service->engine, host, addresses);
        service->wants_step = true;
    }
    return nullptr;
}
