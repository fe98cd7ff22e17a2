/* SPDX-License-Identifier: GPL-2.0-or-later */

/* lanai check --installed: whether slurmctld would start with what is on disk now. */
#include "service/slurm_limits.h"
#include "service/state.h"
#include "tools/check.h"

struct installation {
    const struct slurmconf *conf;
    GPtrArray *findings;
    char *release; /* slurmctld's */
    char **directories; /* of plugins */
};

#define REPORT(installation, severity, ...) \
    findings_add((installation)->findings, severity, (struct source){(installation)->conf->path}, \
                 __VA_ARGS__)

static char *first_match(const char *pattern, const char *text)
{
    g_autoptr(GRegex) regex = g_regex_new(pattern, G_REGEX_MULTILINE | G_REGEX_RAW, 0, nullptr);
    g_autoptr(GMatchInfo) match = nullptr;
    return text && g_regex_match(regex, text, 0, &match) ? g_match_info_fetch(match, 1) : nullptr;
}

static char *find_slurmctld(void)
{
    g_autofree char *path = g_strconcat(g_getenv("PATH") ? g_getenv("PATH") : "",
                                        ":/usr/sbin:/usr/local/sbin", nullptr);
    g_setenv("PATH", path, true);
    return g_find_program_in_path("slurmctld");
}

/* Where PluginDir is not set, Slurm looks beside its own library. */
static char **plugin_directories(const struct slurmconf *conf, const char *slurmctld)
{
    const char *listed = slurmconf_get(conf, "plugindir", nullptr);
    g_autofree char *libraries = listed ? nullptr : output_of(conf, "ldd", slurmctld, nullptr),
                    *own = first_match("=> (\\S+)/libslurmfull", libraries);
    return g_strsplit(listed ? listed : own ? own : "", ":", -1);
}

static char *find_plugin(const struct installation *installation, const char *name)
{
    for (char **directory = installation->directories; *directory; directory++) {
        g_autofree char *path = g_build_filename(*directory, name, nullptr);
        if (g_file_test(path, G_FILE_TEST_EXISTS))
            return g_steal_pointer(&path);
    }
    return nullptr;
}

static char *stamp_of(const char *path)
{
    g_autofree char *bytes = nullptr;
    gsize size;
    const char *stamp = g_file_get_contents(path, &bytes, &size, nullptr)
                            ? memmem(bytes, size, PLUGIN_STAMP, strlen(PLUGIN_STAMP))
                            : nullptr;
    return stamp ? g_strdup(stamp + strlen(PLUGIN_STAMP)) : nullptr;
}

static void check_plugin(const struct installation *installation, const char *name,
                         enum severity severity)
{
    g_autofree char *path = find_plugin(installation, name),
                    *searched = g_strjoinv(":", installation->directories);
    if (!path) {
        REPORT(installation, severity,
               "%s is not in Slurm's plugin directory (%s); install it there", name, searched);
        return;
    }
    g_autofree char *stamp = stamp_of(path), *release = first_match(" for Slurm (.*)", stamp),
                    *version = first_match("^(\\S+)", stamp),
                    *libraries = output_of(installation->conf, "ldd", path, nullptr),
                    *missing = first_match("(\\S+) => not found", libraries);
    if (!release)
        REPORT(
            installation, severity,
            "%s cannot be read, or does not say which Slurm it is for; build and install it again",
            path);
    else if (!g_str_equal(release, installation->release))
        REPORT(installation, severity,
               "%s was built for Slurm %s, but slurmctld is %s and would not start; build it again "
               "with scripts/package or scripts/build, and install it",
               path, release, installation->release);
    else if (missing)
        REPORT(installation, severity, "%s needs %s, which is not installed", path, missing);
    else if (!g_str_equal(version, PACKAGE_VERSION))
        REPORT(installation, SEVERITY_WARNING, "%s is of Lanai %s, and this command of %s", path,
               version, PACKAGE_VERSION);
    else
        REPORT(installation, SEVERITY_NOTE, "%s fits slurmctld %s", path, release);
}

static void check_state(const struct installation *installation)
{
    g_autofree char *directory = state_directory_of(installation->conf),
                    *path = g_build_filename(directory, state_file.name, nullptr), *text = nullptr;
    g_autoptr(GError) error = nullptr;
    if (g_file_get_contents(path, &text, nullptr, nullptr))
        json_object_put(document_parse(text, state_file.format, state_file.version, &error));
    if (error)
        REPORT(installation,
               g_error_matches(error, LANAI_ERROR, DOCUMENT_TOO_NEW) ? SEVERITY_ERROR
                                                                     : SEVERITY_WARNING,
               "%s: %s", path, error->message);
}

void check_installation(const struct slurmconf *conf, GPtrArray *findings)
{
    g_autofree char *slurmctld = find_slurmctld(),
                    *banner = slurmctld ? output_of(conf, slurmctld, "-V", nullptr) : nullptr,
                    *release = first_match("(\\d+\\.\\d+\\.\\d+)", banner);
    g_auto(GStrv) directories = slurmctld ? plugin_directories(conf, slurmctld) : nullptr;
    struct installation installation = {conf, findings, release, directories};
    if (!release) {
        REPORT(&installation, SEVERITY_ERROR, "%s; run this on the controller",
               slurmctld ? "slurmctld -V gives no version" : "slurmctld is not in PATH");
        return;
    }
    for (char **directory = directories; *directory; directory++)
        if (!g_file_test(*directory, G_FILE_TEST_IS_DIR))
            REPORT(&installation, SEVERITY_ERROR,
                   "PluginDir lists %s, which is missing; no Slurm daemon or command would start",
                   *directory);
    bool schedules = lanai_schedules(conf), submits = has_job_submit_plugin(conf);
    if (!schedules)
        REPORT(&installation, SEVERITY_NOTE, "SchedulerType is not sched/lanai, so Lanai would %s",
               submits ? "run in TEST mode" : "not run");
    check_plugin(&installation, "sched_lanai.so",
                 schedules || !submits ? SEVERITY_ERROR : SEVERITY_WARNING);
    if (submits)
        check_plugin(&installation, "job_submit_lanai.so", SEVERITY_ERROR);
    check_state(&installation);
}
