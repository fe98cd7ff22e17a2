/* SPDX-License-Identifier: GPL-2.0-or-later */

/* lanaid: Lanai as Torque's scheduler. */
#include <errno.h>
#include <fcntl.h>
#include <locale.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/file.h>
#include <unistd.h>

#include "cfgparse/review.h"
#include "plugin/torque/adapter.h"
#include "plugin/torque/logfile.h"
#include "plugin/torque/wakeup.h"
#include "service/keeper.h"
#include "service/socket.h"

enum { EXIT_USAGE = 2 };

static struct {
    char *config, *state, *address, *record;
    gboolean tests, detaches, tells_version;
} arguments;

static const GOptionEntry entries[] = {
    {"config", 'c', 0, G_OPTION_ARG_FILENAME, &arguments.config,
     "The policy file; without this, the one that Lanai's commands find", "FILE"},
    {"state", 's', 0, G_OPTION_ARG_FILENAME, &arguments.state,
     "Where to keep fairshare usage, reservations and holds (" STATE_DIRECTORY ")", "DIR"},
    {"listen", 'l', 0, G_OPTION_ARG_STRING, &arguments.address,
     "Take wake-ups and remote commands only at this address", "ADDRESS"},
    {"test", 't', 0, G_OPTION_ARG_NONE, &arguments.tests,
     "Only watch another scheduler, as SERVERMODE TEST does"},
    {"background", 'b', 0, G_OPTION_ARG_NONE, &arguments.detaches,
     "Leave the terminal once started"},
    {"record", 0, 0, G_OPTION_ARG_FILENAME, &arguments.record,
     "Save what the server says of itself, its queues, nodes and jobs there, and exit", "DIR"},
    {"version", 'V', 0, G_OPTION_ARG_NONE, &arguments.tells_version, "Print the version"},
    {}};

static bool read_arguments(int argc, char **argv, GError **error)
{
    g_autoptr(GOptionContext) context = g_option_context_new("- schedule a Torque cluster");
    g_option_context_add_main_entries(context, entries, nullptr);
    g_option_context_set_description(
        context, "SIGHUP reads the policy file again and reopens the log. SIGTERM saves the state "
                 "and ends it; jobs run on.");
    return g_option_context_parse(context, &argc, &argv, error)
           && (argc == 1 || fail(error, "did not expect '%s'; --help lists the options", argv[1]));
}

/* With a broken file, the service goes on with the last good policy, and so must lanaid. */
static struct policy *first_policy(const char *path, const char *state, GError **error)
{
    g_autoptr(GPtrArray) findings = findings_create();
    struct policy *policy = policy_load(path, nullptr, findings);
    review_for_torque(findings);
    if (!findings_first(findings, SEVERITY_ERROR))
        return policy;
    policy_unref(policy);
    struct keeper keeper;
    keeper_init(
        &keeper,
        &(struct host){.state_directory = state, .admin_uid = getuid(), .log = logfile_write});
    policy = keeper.has_good_policy ? policy_ref(keeper.policy) : nullptr;
    keeper_clear(&keeper);
    g_autofree char *text = finding_text(findings_first(findings, SEVERITY_ERROR));
    if (!policy)
        fail(error, "%s; lanai check lists all that is wrong", text);
    return policy;
}

static bool record_replies(const char *server, const char *directory, GError **error)
{
    g_autoptr(link_t) link = link_open(server, error);
    g_mkdir_with_parents(directory, 0700);
    for (enum subject subject = 0; !*error && subject < N_SUBJECTS; subject++) {
        g_autoptr(listing_t) listing = link_list(link, subject, nullptr, nullptr, error);
        g_autofree char *path = g_build_filename(directory, recording_names[subject], nullptr),
                        *text = listing ? listing_text(listing) : nullptr;
        /* Jobs' environments are in it. */
        if (text)
            g_file_set_contents_full(path, text, -1, G_FILE_SET_CONTENTS_CONSISTENT, 0600, error);
    }
    return !*error;
}

/* The lock lasts as long as the process. */
static bool claim_state(const char *directory, GError **error)
{
    g_mkdir_with_parents(directory, 0700);
    int fd = access(directory, W_OK) ? -1 : open(directory, O_RDONLY | O_DIRECTORY | O_CLOEXEC);
    if (fd < 0)
        return fail(error, "cannot keep the state in %s: %s; --state gives another place",
                    directory, g_strerror(errno));
    return flock(fd, LOCK_EX | LOCK_NB) == 0 || errno != EWOULDBLOCK
           || fail(error, "another lanaid is running, with its state in %s", directory);
}

static bool choose_mode(struct adapter_options *options, GError **error)
{
    const struct setting *mode = options->policy->globals[KEY_SERVER_MODE],
                         *host = options->policy->globals[KEY_SERVER_HOST];
    if (mode->number == MODE_OTHER)
        return fail(error,
                    "%s:%d: lanaid has no SERVERMODE %s; write NORMAL or TEST, and use lanai "
                    "simulate for trials",
                    mode->source.file, mode->source.line, mode->text);
    options->only_watches = arguments.tests || mode->number == MODE_TEST;
    options->address = arguments.address                                       ? arguments.address
                       : host && socket_binds_one_address(host->text, nullptr) ? host->text
                                                                               : nullptr;
    if (options->only_watches || !options->manager->event_port)
        return true;
    g_autoptr(GError) cause = nullptr;
    options->wakeup_fd = wakeup_listen(options->address, options->manager->event_port, &cause);
    return !cause
           || fail(error, "%s%s", cause->message,
                   cause->code == EADDRINUSE
                       ? "; stop Maui or pbs_sched first, or watch it with --test"
                       : "");
}

static void serve(const struct adapter_options *options, const sigset_t *signals)
{
    logfile_follow(options->policy, options->only_watches);
    logfile_write(MESSAGE_INFO, options->only_watches ? "lanaid " PACKAGE_VERSION
                                                        " starts in TEST mode, and changes nothing"
                                                      : "lanaid " PACKAGE_VERSION " starts");
    struct adapter *adapter = adapter_create(options);
    struct service *service = service_start(&adapter->host);
    for (int number = 0; sigwait(signals, &number) == 0 && number == SIGHUP;)
        adapter_reload(adapter);
    service_stop(service);
    adapter_destroy(adapter);
    logfile_write(MESSAGE_INFO, "lanaid has stopped");
}

static bool run(const sigset_t *signals, GError **error)
{
    g_autofree char *found =
        arguments.config ? g_strdup(arguments.config) : policy_file_of_lanaid();
    if (!found && !arguments.record)
        return fail(error,
                    "there is no lanai.cfg, maui.cfg or moab.cfg in %s; give --config FILE, "
                    "which may be empty",
                    POLICY_HOMES_TEXT);
    g_autofree char *path = found ? g_canonicalize_filename(found, nullptr) : nullptr,
                    *state = g_canonicalize_filename(
                        arguments.state ? arguments.state : STATE_DIRECTORY, nullptr);
    if (path && strchr(strrchr(path, '/'), ','))
        return fail(error, "the policy file's name may not have a comma");
    g_autoptr(policy_t) policy = first_policy(path, state, error);
    g_auto(manager_t) manager = {};
    if (!policy || !manager_read(&manager, policy, error))
        return false;
    link_set_timeout(manager.timeout);
    if (arguments.record)
        return record_replies(manager.server, arguments.record, error);
    struct adapter_options options = {path, state, .policy = policy, &manager, .wakeup_fd = -1};
    if (!claim_state(state, error) || !choose_mode(&options, error))
        return false;
    if (arguments.detaches && daemon(false, false) != 0)
        return fail(error, "cannot go into the background: %s", g_strerror(errno));
    /* Until here, a signal ends it as it would any command. */
    sigprocmask(SIG_BLOCK, signals, nullptr);
    serve(&options, signals);
    return true;
}

int main(int argc, char **argv)
{
    g_autoptr(GError) error = nullptr;
    setlocale(LC_CTYPE, "");
    if (!read_arguments(argc, argv, &error)) {
        fprintf(stderr, "lanaid: %s\n", error->message);
        return EXIT_USAGE;
    }
    if (arguments.tells_version) {
        puts("lanaid " PACKAGE_VERSION);
        return EXIT_SUCCESS;
    }
    sigset_t signals;
    signal(SIGPIPE, SIG_IGN);
    sigemptyset(&signals);
    sigaddset(&signals, SIGALRM);
    sigprocmask(SIG_BLOCK, &signals, nullptr);
    sigemptyset(&signals);
    sigaddset(&signals, SIGHUP);
    sigaddset(&signals, SIGINT);
    sigaddset(&signals, SIGTERM);
    if (run(&signals, &error))
        return EXIT_SUCCESS;
    fprintf(stderr, "lanaid: %s\n", error->message);
    return EXIT_FAILURE;
}
