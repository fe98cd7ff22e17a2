/* SPDX-License-Identifier: GPL-2.0-or-later */

/* The lanai command. Under one of Maui's names it is that command. */
#include <errno.h>
#include <locale.h>
#include <stdlib.h>
#include <string.h>

#include "tools/command.h"

const struct command commands[] = {
    {"showq", command_showq, "", "List the running, idle and blocked jobs.",
     "  showq -u bob\n  showq -b"},
    {"checkjob", command_checkjob, "JOB", "Show a job, and say why it waits.",
     "  checkjob 1234\n  checkjob 1234_7"},
    {"diagnose", command_diagnose, "[JOB...]",
     "Show priorities, partitions, fairshare, quotas, licences or blocked jobs.",
     "  diagnose -p\n  diagnose -t\n  diagnose -f --json"},
    {"showres", command_showres, "[RESERVATION]",
     "List the reservations of jobs, of the policy, of admins and of Slurm.",
     "  showres\n  showres maint"},
    {"setres", command_setres, "PATTERN | TASKS==N",
     "Reserve nodes. With no access list, no job may use them.",
     "  setres -n maint -s 08:00_03/14 -d 4:00:00 ALL\n  setres -n course -u alice,bob -s +1:00:00 "
     "-d 2:00:00 TASKS==8"},
    {"releaseres", command_releaseres, "RESERVATION...",
     "Remove a reservation, or the present periods of a standing one.", "  releaseres maint.0"},
    {"sethold", command_sethold, "JOB...", "Keep waiting jobs from starting.", "  sethold -b 1234"},
    {"releasehold", command_releasehold, "JOB... | ALL", "Lift holds, and end deferrals.",
     "  releasehold 1234\n  releasehold -d ALL"},
    {"check", command_check, "[FILE]", "Check a policy file: this cluster's, if none is given.",
     "  lanai check\n  lanai check --installed\n  lanai check --cluster slurm.conf --print "
     "maui.cfg"},
    {"reload", command_reload, "", "Make the scheduler read its policy file again.",
     "  lanai reload"},
    {"handback", command_handback, "",
     "Prepare the way back to Slurm's own scheduler: stop evicting, resume suspended jobs, and "
     "print the scontrol commands that keep Lanai's reservations and holds.",
     "  lanai handback > back.sh && sh back.sh\n  lanai handback --undo"},
    {"init", command_init, "", "Print a commented policy file to start from.",
     "  lanai init > /etc/slurm/lanai.cfg"},
    {"nodes", command_nodes, "PATTERN", "Show the nodes that a pattern takes.",
     "  lanai nodes 'node[001-100],!feature:gpu'"},
    {"simulate", command_simulate, "WORKLOAD",
     "Replay a job log under a policy: SWF, sacct output or a Torque accounting log.",
     "  sacct -aXP -S 2024-01-01 -o "
     "JobID,Submit,Elapsed,Timelimit,NNodes,NCPUS,User,Group,Account,Partition,QOS,ReqTRES |\n"
     "    lanai simulate --config maui.cfg --cluster slurm.conf -"},
    {"fairshare", command_fairshare, "import FILE...",
     "Take in past usage, from Maui's FS.* files or from sacct output.",
     "  lanai fairshare import /var/spool/maui/stats/FS.*\n"
     "  sacct -aXP -S now-30days -o "
     "JobID,Submit,Start,Elapsed,NCPUS,User,Group,Account,Partition,QOS,AllocTRES |\n    lanai "
     "fairshare import -"},
    {"keywords", command_keywords, "", "Print the reference of every setting.",
     "  lanai keywords | less"},
    {"manual", command_manual, "PAGE", "Print the man page of a command, of lanai or of lanai.cfg.",
     "  lanai manual lanai.cfg | man -l -"},
    {0},
};

static const struct command *find_command(const char *name)
{
    for (size_t i = 0; commands[i].name; i++)
        if (!strcmp(commands[i].name, strcmp(name, "mdiag") ? name : "diagnose"))
            return &commands[i];
    return NULL;
}

static int run_lanai(const char *word)
{
    if (word && !strcmp(word, "--version")) {
        puts("lanai " PACKAGE_VERSION);
        return EXIT_SUCCESS;
    }
    if (word && strcmp(word, "--help") != 0 && strcmp(word, "-h") != 0
        && strcmp(word, "help") != 0) {
        struct guess guess = {.word = word};
        for (size_t i = 0; commands[i].name; i++)
            guess_consider(&guess, commands[i].name);
        usage_error("there is no command '%s'%s%s%s", word, guess.best ? "; did you mean " : "",
                    guess.best ? guess.best : "", guess.best ? "?" : "");
    }
    puts("Usage: lanai COMMAND [OPTION...]\n");
    for (size_t i = 0; commands[i].name; i++)
        printf("  %-12s %s\n", commands[i].name, commands[i].summary);
    puts("\nEach has --help. Those that Maui has also run under their own names.");
    return word ? EXIT_SUCCESS : EXIT_USAGE;
}

int main(int argc G_GNUC_UNUSED, char **argv)
{
    setlocale(LC_CTYPE, "C.UTF-8");
    g_autofree char *name = g_path_get_basename(argv[0]);
    const struct command *command = find_command(name);
    if (!command && argv[1] && (command = find_command(argv[1]))) {
        g_free(name);
        name = g_strconcat("lanai ", *++argv, NULL);
    }
    g_set_prgname(name);
    int status = command ? command->run(command, argv) : run_lanai(argv[1]);
    return fflush(stdout) == 0 && !ferror(stdout)
               ? status
               : complain("cannot write the output: %s", g_strerror(errno));
}
