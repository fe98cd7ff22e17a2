/* SPDX-License-Identifier: GPL-2.0-or-later */

/* lanai init: a policy file to start from. */
#include <stdlib.h>

#include "partitions/hostrange.h"
#include "tools/command.h"

static void print_class_lines(const struct cluster *cluster)
{
    const struct job_class *classes = (const struct job_class *)cluster->classes->data;
    for (guint i = 0; i < cluster->classes->len; i++)
        say("#CLASSCFG[%s] PRIORITY=0\n", classes[i].name);
    puts("\n# Partitions: sets of nodes that no job spans. Classes on different nodes need none, "
         "since\n"
         "# they never hold each other up anyway.");
    g_autoptr(nodeset_t) placed = nodeset_create(cluster->n_nodes);
    for (guint i = 0; i < cluster->classes->len; i++) {
        if (nodeset_overlaps(classes[i].nodes, placed) || nodeset_next(classes[i].nodes, 0) < 0)
            continue;
        nodeset_unite(placed, classes[i].nodes);
        g_autofree char *hosts = hostrange_of_set(cluster, classes[i].nodes);
        say("#NODECFG[%s] PARTITION=%s\n", hosts, classes[i].name);
        say("#CLASSCFG[%s] PARTITION=%s\n", classes[i].name, classes[i].name);
    }
}

COMMAND(init)
{
    g_autofree char *conf_path = nullptr;
    const GOptionEntry entries[] = {{"cluster", 0, 0, G_OPTION_ARG_FILENAME, &conf_path,
                                     "Describe the cluster of this slurm.conf", "FILE"},
                                    {}};
    parse_options(command, argv, entries, nullptr, 0, 0);
    g_autoptr(GError) error = nullptr;
    g_autoptr(slurmconf_t) conf = slurmconf_read(conf_path, &error);
    g_autoptr(cluster_t) cluster =
        conf ? slurmconf_cluster(conf, nullptr, nullptr, &error) : nullptr;
    if (!cluster)
        return report_error(error);
    say("# Lanai's policy for %s: %d nodes, %u classes. Save it as lanai.cfg beside slurm.conf.\n",
        slurmconf_get(conf, "clustername", "this cluster"), cluster->n_nodes,
        cluster->classes->len);
    puts("# As it stands it gives the defaults. After a change, run lanai check and then lanai "
         "reload;\n"
         "# lanai keywords lists every setting.\n\n"
         "# Every waiting job gets a reservation, and a later job starts early only if it delays "
         "none.\n"
         "BACKFILLPOLICY   FIRSTFIT\n"
         "RESERVATIONDEPTH ALL\n\n"
         "# Fairshare: those who have used less than their target go first.\n"
         "#FSPOLICY     DEDICATEDPS\n#FSINTERVAL   24:00:00\n#FSDEPTH      7\n#FSDECAY      "
         "0.8\n#FSUSERWEIGHT 100\n"
         "#USERCFG[DEFAULT] FSTARGET=10\n\n"
         "# Limits, soft and hard. The hard one counts only while nobody under a soft one could "
         "start.\n"
         "#USERCFG[DEFAULT] MAXJOB=50,200\n\n"
         "# Priority is minutes in the queue, or Slurm's own where multifactor has weights. "
         "Changing any\n"
         "# weight here makes it Lanai's. A class is a Slurm partition.\n"
         "#XFACTORWEIGHT 10\n#CLASSWEIGHT   1");
    print_class_lines(cluster);
    return EXIT_SUCCESS;
}
