/* SPDX-License-Identifier: GPL-2.0-or-later */

/* What strangers do at the TCP port, as steps: each is a letter, a client's number and a text. An
 * input that begins with '<' is instead what a stranger at that port says to a command. */
#include <errno.h>
#include <stdlib.h>
#include <sys/eventfd.h>
#include <unistd.h>

#include "service/server.h"
#include "tests/fuzz/fuzz.h"

enum { N_CLIENTS = 3, MOST_STEPS = 24, MOST_IDLERS = 300, MOST_PADDING = 70000, SERVER_UID = 7 };

struct client {
    int fd;
    GString *text;
    size_t sent;
    bool has_ended, is_answered;
};

struct visit {
    struct server *server;
    struct client clients[N_CLIENTS + 1]; /* the last is an honest one */
    int idlers[MOST_IDLERS], n_idlers;
    bool may_crowd;
};

static const struct realm realm = {"fuzz"};

static void append_sealed(GString *text, uid_t maker, const char *context, const char *message,
                          size_t length)
{
    g_autofree char *digest = seal_digest(&realm, context, message, length);
    g_string_append_printf(text, "MUNGE:%u:%s\n", maker, digest);
    g_string_append_len(text, message, (gssize)length);
}

/* Returns what follows the first line, if that is a good credential of this user's. */
static const char *opened(const char *text, size_t length, uid_t uid, char **digest)
{
    const char *end = memchr(text, '\n', length);
    g_autofree char *seal = end ? g_strndup(text, end - text) : nullptr;
    uid_t maker;
    *digest = seal ? seal_open(&realm, seal, &maker, nullptr) : nullptr;
    return *digest && maker == uid ? end + 1 : nullptr;
}

static bool has_asked(const struct client *client, uid_t uid, const char *request)
{
    g_autofree char *claimed = nullptr;
    const char *body = opened(client->text->str, client->sent, uid, &claimed);
    size_t length = body ? client->text->str + client->sent - body : 0;
    if (!body || !request)
        return body && length > (uid ? MAX_REQUEST_BYTES : MAX_TRUSTED_REQUEST_BYTES);
    g_autofree char *digest = seal_digest(&realm, "", body, length),
                    *text = g_strndup(body, length);
    return client->has_ended && g_str_equal(claimed, digest) && g_str_equal(text, request);
}

static bool is_trusted(void *, uid_t uid)
{
    return uid == 0;
}

static GBytes *answer(void *data, uid_t uid, const char *request)
{
    struct visit *visit = data;
    for (struct client *each = visit->clients; each <= visit->clients + N_CLIENTS; each++) {
        if (!each->is_answered && has_asked(each, uid, request)) {
            each->is_answered = true;
            char *reply = g_strconcat(request ? request : "too long", "\n", nullptr);
            return g_bytes_new_take(reply, strlen(reply));
        }
    }
    g_error("user %u has not sealed this, or is answered twice: %s", uid, request);
}

/* Each round takes one connection, and reads or writes once on each. */
static void serve(struct visit *visit, int rounds)
{
    static int ready;
    ready = ready ? ready : eventfd(1, 0);
    while (rounds--)
        server_run(visit->server, ready, -1);
}

static int open_connection(struct visit *visit)
{
    int fd = socket_open_local(pretended_port(), SOCK_NONBLOCK, connect);
    REQUIRE(fd >= 0, "cannot connect: %s", g_strerror(errno));
    serve(visit, 1);
    return fd;
}

static void send_some(struct visit *visit, struct client *client, size_t most)
{
    client->fd = client->fd ? client->fd : open_connection(visit);
    ssize_t length = send(client->fd, client->text->str + client->sent,
                          MIN(most, client->text->len - client->sent), MSG_NOSIGNAL);
    client->sent += MAX(length, 0);
    serve(visit, 1);
}

static void finish(struct visit *visit, struct client *client, int how)
{
    send_some(visit, client, SIZE_MAX);
    shutdown(client->fd, how);
    client->has_ended = true;
    serve(visit, 1);
}

static void crowd(struct visit *visit, size_t count, const char *said)
{
    while (count-- && visit->n_idlers < MOST_IDLERS) {
        int fd = visit->idlers[visit->n_idlers++] = open_connection(visit);
        /* Users differ, or the limit for one would keep the total from being reached. */
        g_autofree char *line = g_strdup_printf("MUNGE:%d:\n", visit->n_idlers % 5);
        send(fd, line, *said ? strlen(line) : 0, MSG_NOSIGNAL);
    }
}

static void take_step(struct visit *visit, char letter, struct client *client, const char *text,
                      size_t length)
{
    char *rest;
    size_t number = strtoul(text, &rest, 10);
    GString *unsent = client->text;
    size_t end = unsent->len;
    if (letter == 'w')
        g_string_append_len(unsent, text, (gssize)length);
    else if (letter == 'S')
        append_sealed(unsent, (uid_t)number, "", rest, length - (rest - text));
    else if (letter == 'p' && end < MOST_PADDING)
        memset(g_string_set_size(unsent, end + number % MOST_PADDING)->str + end, *rest,
               number % MOST_PADDING);
    else if (letter == 'x' && client->sent < end)
        unsent->str[client->sent + number % (end - client->sent)] = *rest;
    else if (letter == 's')
        send_some(visit, client, number);
    else if (letter == 'e' || letter == 'h')
        finish(visit, client, letter == 'e' ? SHUT_WR : SHUT_RDWR);
    else if (letter == 't')
        skipped_microseconds += (int64_t)(number % 16) * G_USEC_PER_SEC;
    else if (letter == 'C' && visit->may_crowd)
        crowd(visit, number, rest);
}

static void require_service(struct visit *visit)
{
    struct client *honest = &visit->clients[N_CLIENTS];
    g_autoptr(GString) wanted = g_string_new(nullptr), heard = g_string_new(nullptr);
    g_autofree char *asked = seal_digest(&realm, "", "\f", 1);
    append_sealed(honest->text, 9, "", "\f", 1);
    append_sealed(wanted, 0, asked, "\f\n", 2);
    finish(visit, honest, SHUT_WR);
    for (int round = 0; socket_receive(honest->fd, heard) != 0; round++) {
        REQUIRE(round < 2 * MOST_IDLERS, "an honest client is shut out");
        /* Behind a crowd, it has to wait. */
        skipped_microseconds += visit->n_idlers && round % 64 == 0 ? 2 * G_USEC_PER_SEC : 0;
        serve(visit, 1);
    }
    REQUIRE(g_string_equal(heard, wanted), "an honest client is told: %s", heard->str);
}

static void visit_server(const char *input, const char *end)
{
    struct visit visit = {.may_crowd = is_one_in(256, input, end - input)};
    visit.server = server_create(realm.name, (struct server_handlers){is_trusted, answer, &visit});
    REQUIRE(server_listen_on_tcp(visit.server, nullptr, 1, nullptr, nullptr), "cannot listen");
    for (int i = 0; i <= N_CLIENTS; i++)
        visit.clients[i].text = g_string_new(nullptr);
    for (int steps = 0; steps < MOST_STEPS && end - input >= 2; steps++) {
        const char *text = input + 2, *stop = memchr(text, *SEPARATOR, end - text);
        stop = stop ? stop : end;
        g_autoptr(GString) own = g_string_new_len(text, stop - text);
        take_step(&visit, input[0], &visit.clients[(guchar)input[1] % N_CLIENTS], own->str,
                  own->len);
        input = stop + 1;
    }
    require_service(&visit);
    server_destroy(visit.server);
    for (int i = 0; i <= N_CLIENTS; i++) {
        if (visit.clients[i].fd)
            close(visit.clients[i].fd);
        g_string_free(visit.clients[i].text, true);
    }
    while (visit.n_idlers)
        close(visit.idlers[--visit.n_idlers]);
}

struct impostor {
    int listener;
    GString *reply;
};

static void *reply_to_all(void *data)
{
    const struct impostor *impostor = data;
    for (int fd; (fd = accept(impostor->listener, nullptr, nullptr)) >= 0; close(fd)) {
        g_autoptr(GString) request = g_string_new(nullptr);
        while (socket_receive(fd, request) > 0)
            continue;
        send(fd, impostor->reply->str, impostor->reply->len, MSG_NOSIGNAL);
    }
    return nullptr;
}

/* After "<=" come a uid and a reply that it seals. */
static void call_impostor(const char *text, const char *end)
{
    g_autofree char *asked = seal_digest(&realm, "", "{}", 2);
    g_autoptr(GString) said = g_string_new(nullptr);
    char *rest = (char *)text;
    uid_t maker = *text == '=' ? (uid_t)strtoul(text + 1, &rest, 10) : SERVER_UID + 1;
    if (*text == '=')
        append_sealed(said, maker, asked, rest, end - rest);
    else
        g_string_append_len(said, text, end - text);
    struct impostor impostor = {socket_open_local(pretended_port(), 0, bind), said};
    REQUIRE(!listen(impostor.listener, 1), "cannot listen");
    GThread *thread = g_thread_new("impostor", reply_to_all, &impostor);
    g_autoptr(GError) error = nullptr;
    g_autofree char *reply = socket_call_host(&realm, "host", 1, SERVER_UID, "{}", &error);
    shutdown(impostor.listener, SHUT_RDWR);
    g_thread_join(thread);
    close(impostor.listener);
    REQUIRE(!reply != !error, "a call must give a reply or an error");
    REQUIRE(!reply || ((maker == 0 || maker == SERVER_UID) && g_str_equal(reply, rest)),
            "a stranger is believed: %s", reply);
}

void fuzz_tcp(const char *input, size_t size)
{
    if (*input == '<')
        call_impostor(input + 1, input + size);
    else
        visit_server(input, input + size);
}
