/* SPDX-License-Identifier: GPL-2.0-or-later */

/* diagnose -t, in Maui's layout. */
#include "tools/diagnose.h"

static void print_load(json_object *report, const char *kind, const char *heading)
{
    say("%s----------------------------------------------------------------------------\n",
        heading);
    JSON_FOREACH (get_object(report, "partitions"), partition) {
        json_object *load = get_object(partition, kind);
        double configured = get_number(load, "configured"), up = get_number(load, "up"),
               dedicated = get_number(load, "dedicated");
        say("%-12s %10.0f %10.0f %6.2f%% %10.0f %6.2f%%\n", text_or(partition, "name", ""),
            configured, up, percent(up, configured), dedicated, percent(dedicated, up));
    }
}

void print_partitions(json_object *report)
{
    say("Displaying Partition Status\n\n");
    say("%-20s %8s\n\n", "Name", "Procs");
    JSON_FOREACH (get_object(report, "partitions"), partition)
        say("%-20s %8.0f\n", text_or(partition, "name", ""),
            get_number(get_object(partition, "procs"), "configured"));
    say("\nPartition    Configured         Up     U/C  Dedicated     D/U\n\n");
    print_load(report, "nodes", "NODE");
    print_load(report, "procs", "PROC");
    JSON_FOREACH (get_object(report, "partitions"), partition) {
        say("\nPartition %s\n", text_or(partition, "name", ""));
        JSON_FOREACH (get_object(partition, "lines"), line)
            say("  nodes %-24s %s\n", text_or(line, "hosts", ""),
                text_or(line, "source", "no line puts them elsewhere"));
        JSON_FOREACH (get_object(partition, "classes"), job_class)
            say("  class %-24s %s\n", text_or(job_class, "name", ""),
                text_or(job_class, "source", "no line confines it"));
    }
}
