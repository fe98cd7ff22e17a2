/* SPDX-License-Identifier: GPL-2.0-or-later */

/* A request to a running service, or a JSON array of them. Root sends it on the local socket; or,
 * if its size divides by four, a user with no rights does over TCP. An input that has a tab in it
 * is read as the table of a reply too. */
#include <stdlib.h>
#include <unistd.h>

#include "service/report.h"
#include "service/service.h"
#include "service/socket.h"
#include "service/table.h"
#include "tests/fuzz/fuzz.h"

enum { MOST_REQUESTS = 8 };

static struct service *service;
static bool has_told;

static bool has_news(void *)
{
    return !has_told;
}

static void collect(void *, struct changes *changes)
{
    if (has_told)
        return;
    has_told = true;
    describe_site(changes, time(nullptr));
    changes->settings = g_memdup2(&(struct host_settings){g_strdup(scratch_directory()),
                                                          .privacy = PRIVATE_JOBS | PRIVATE_USAGE},
                                  sizeof(struct host_settings));
}

static void commit(void *, const struct decisions *decisions, struct changes *changes)
{
    for (guint i = 0; i < decisions->starts->len; i++)
        changes_add_failure(changes, g_array_index(decisions->starts, struct start, i).job->key,
                            "this host starts nothing", false);
}

static void publish(void *, const struct snapshot *)
{
}

static void count_cycle(void *, const struct cycle_figures *)
{
}

static bool intervene(void *, const struct intervention *, GError **)
{
    return true;
}

static struct host host = {.has_news = has_news,
                           .collect = collect,
                           .commit = commit,
                           .publish = publish,
                           .count_cycle = count_cycle,
                           .intervene = intervene,
                           .log = ignore_message};

/* Once the kernel's thread ids have wrapped, the leak check can take a live thread for one that has
 * ended, and report all that it holds. So it runs only between services, and at the end. */
int __lsan_is_turned_off(void)
{
    return service != nullptr;
}

static void stop(void)
{
    g_clear_pointer(&service, service_stop);
}

static void start_afresh(void)
{
    if (!host.socket_name) {
        atexit(stop);
        host.socket_name = g_strdup_printf("lanai-fuzz/%d", getpid());
        host.state_directory = scratch_directory();
        host.admin_uid = getuid();
        g_autofree char *policy = g_strconcat(busy_policy_text, "SERVERPORT 1\n", nullptr);
        write_scratch_file("lanai.cfg", policy);
        pretended_uid = getuid() + 1;
        /* An override can name a licence server, and no lmutil must be found for it. */
        g_setenv("PATH", scratch_directory(), true);
    }
    static const char *const names[] = {"state.json", "policy.json"};
    for (size_t i = 0; i < G_N_ELEMENTS(names); i++) {
        g_autofree char *path = g_build_filename(scratch_directory(), names[i], nullptr);
        unlink(path);
    }
    has_told = false;
    service = service_start(&host);
}

static void read_table(const char *text)
{
    g_autoptr(table_t) table = table_read(g_strdup(text), 0);
    table_keep(table, "state", "running", false);
    g_autoptr(json_object) objects = table_to_json(table), stream = table_to_stream(table);
    document_text(stream);
    table_destroy(table_from_json(objects));
}

/* Returns whether it may have changed something. */
static bool ask(const char *request, bool is_remote)
{
    g_autoptr(GError) error = nullptr;
    g_autofree char *text = nullptr;
    while (!(text = is_remote ? socket_call_host(&(struct realm){host.socket_name}, "host", 1, 0,
                                                 request, &error)
                              : socket_call(host.socket_name, getuid(), request, &error))) {
        REQUIRE(error->code == SOCKET_UNREACHED, "%s", error->message);
        g_clear_error(&error);
        g_usleep(G_USEC_PER_SEC / 1000);
    }
    char *table = strchr(text, '\n');
    *table++ = '\0';
    g_autoptr(json_object) reply = document_parse(text, REPORT_FORMAT, REPORT_VERSION, nullptr);
    REQUIRE(reply, "the reply cannot be read: %s", text);
    read_table(table);
    return !get_object(reply, "error") && !get_object(reply, "now");
}

void fuzz_protocol(const char *input, size_t size)
{
    if (strchr(input, '\t'))
        read_table(input);
    if (!service)
        start_afresh();
    g_autoptr(json_object) requests = *input == '[' ? json_tokener_parse(input) : nullptr;
    bool has_changed = !requests && ask(input, size % 4 == 0);
    JSON_FOREACH (requests, request)
        if (request_index < MOST_REQUESTS)
            has_changed |= ask(document_text(request), size % 4 == 0);
    /* So that a finding needs no input but its own. */
    if (has_changed)
        stop();
}
