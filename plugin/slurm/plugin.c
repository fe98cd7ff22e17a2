/* SPDX-License-Identifier: GPL-2.0-or-later */

/* sched/lanai: what slurmctld loads. */
#include <dlfcn.h>
#include <link.h>

#include "plugin/slurm/adapter.h"

EXPORT const char plugin_name[] = "Lanai scheduler " PACKAGE_VERSION;
EXPORT const char plugin_type[] = "sched/lanai";
EXPORT const uint32_t plugin_version = SLURM_VERSION_NUMBER;

EXPORT int init(void);
EXPORT fini_result_t fini(void);
EXPORT int sched_p_reconfig(void);

static struct adapter *the_adapter;

static int find_auth_plugin(struct dl_phdr_info *library, size_t, void *path)
{
    *(const char **)path = library->dlpi_name;
    return strstr(library->dlpi_name, "/auth_") != nullptr;
}

/* slurmctld refuses a plugin of another release before init(), without saying what to do about it.
 * Its own release is that of any plugin that it has accepted. */
[[gnu::constructor]] static void explain_wrong_release(void)
{
    const char *path = nullptr;
    void *accepted =
        dl_iterate_phdr(find_auth_plugin, &path) ? dlopen(path, RTLD_LAZY | RTLD_NOLOAD) : nullptr;
    if (!accepted)
        return;
    const uint32_t *running = dlsym(accepted, "plugin_version");
    uint32_t built = *(const volatile uint32_t *)&plugin_version;
    if (running && *running != built)
        error("lanai: sched_lanai.so was built for Slurm %u.%02u.%u, but this is %u.%02u.%u. "
              "Rebuild it against this release's source "
              "(scripts/package, scripts/build, or configure --with-slurm-source=DIR) and install "
              "it again; until "
              "then, set SchedulerType=sched/backfill",
              SLURM_VERSION_MAJOR(built), SLURM_VERSION_MINOR(built), SLURM_VERSION_MICRO(built),
              SLURM_VERSION_MAJOR(*running), SLURM_VERSION_MINOR(*running),
              SLURM_VERSION_MICRO(*running));
    dlclose(accepted);
}

int init(void)
{
    takeover_stop_other_schedulers();
    het_allow_submission();
    the_adapter = adapter_start(false);
    return SLURM_SUCCESS;
}

fini_result_t fini(void)
{
    g_clear_pointer(&the_adapter, adapter_stop);
    return FINI_RESULT;
}

int sched_p_reconfig(void)
{
    takeover_stop_other_schedulers();
    if (the_adapter) {
        purge_apply(the_adapter);
        g_atomic_int_set(&the_adapter->is_reconfigured, true);
    }
    return SLURM_SUCCESS;
}
