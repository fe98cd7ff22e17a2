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
    {"showstart", command_showstart, "JOB | PROCS@DURATION",
     "Say when a job will start, or one that has not been submitted would.",
     "  showstart 1234\n  showstart 64@2:00:00\n  showstart -c gpu -n 2 16@1:00:00"},
    {"showbf", command_showbf, "",
     "Show how many processors a job could have at once, and for how long.",
     "  showbf\n  showbf -c short -d 1:00:00\n  showbf -S"},
    {"checknode", command_checknode, "NODE", "Show a node, and what runs or is reserved on it.",
     "  checknode node01"},
    {"showstate", command_showstate, "", "Draw which job is on which node.", "  showstate"},
    {"showstats", command_showstats, "[NAME]", "Show totals of use and of waiting.",
     "  showstats -v\n  showstats -u"},
    {"showconfig", command_showconfig, "",
     "Print the policy that is in force, and mark its overrides.", "  showconfig\n  showconfig -v"},
    {"diagnose", command_diagnose, "[JOB... | NAME]",
     "Show priorities, jobs, nodes, reservations, credentials, fairshare, quotas or licences.",
     "  diagnose -p\n  diagnose -p 1234 1250\n  diagnose -n\n  diagnose -u bob\n  diagnose -f "
     "--json"},
    {"showres", command_showres, "[RESERVATION]",
     "List the reservations of jobs, of the policy, of admins and of Slurm.",
     "  showres\n  showres maint"},
    {"setres", command_setres, "PATTERN | TASKS==N",
     "Reserve nodes. With no access list, no job may use them.",
     "  setres -n maint -s 08:00_03/14 -d 4:00:00 ALL\n  setres -n course -u alice,bob -s +1:00:00 "
     "-d 2:00:00 TASKS==8"},
    {"releaseres", command_releaseres, "RESERVATION...",
     "Remove a reservation, or the present periods of a standing one.", "  releaseres maint.0"},
    {"mrsvctl", command_mrsvctl, "[RESERVATION...]",
     "Make, list and remove reservations, as in Moab.",
     "  mrsvctl -c -P course -s +1:00:00 -d 2:00:00\n  mrsvctl -c -h 'node[01-04]' -a USER==ann\n"
     "  mrsvctl -r course.0"},
    {"sethold", command_sethold, "JOB...", "Keep waiting jobs from starting.", "  sethold -b 1234"},
    {"releasehold", command_releasehold, "JOB... | ALL", "Lift holds, and end deferrals.",
     "  releasehold 1234\n  releasehold -d ALL"},
    {"setspri", command_setspri, "PRIORITY JOB...",
     "Put waiting jobs ahead of all others, with a system priority from 1 to 1000; 0 clears it.",
     "  setspri 5 1234\n  setspri -r -100 1234"},
    {"setqos", command_setqos, "QOS JOB...", "Change the QOS of waiting jobs.",
     "  setqos low 1234"},
    {"canceljob", command_canceljob, "JOB...", "Cancel jobs.", "  canceljob 1234 1250_7"},
    {"runjob", command_runjob, "JOB...",
     "Start waiting jobs now, out of turn, on processors that are free.",
     "  runjob 1234\n  runjob -f -n 'node[01-02]' 1234"},
    {"mjobctl", command_mjobctl, "JOB...", "Cancel, hold, requeue, suspend, signal or change jobs.",
     "  mjobctl -c 1234\n  mjobctl -h user 1234\n  mjobctl -m wclimit=4:00:00 1234"},
    {"schedctl", command_schedctl, "[PARAMETER VALUE]",
     "Pause, resume or reconfigure the scheduler.",
     "  schedctl -s\n  schedctl -r\n  mschedctl -m config 'BACKFILLPOLICY BESTFIT'"},
    {"changeparam", command_changeparam, "PARAMETER VALUE...",
     "Override a line of the policy, until that is cleared.",
     "  changeparam QUEUETIMEWEIGHT 20\n  changeparam 'USERCFG[bob]' MAXJOB=4\n"
     "  changeparam --clear QUEUETIMEWEIGHT"},
    {"diff", command_diff, "FILE",
     "Show what another policy file would change for the present queue.",
     "  lanai diff new.cfg\n  lanai diff --state state.json new.cfg"},
    {"state", command_state, "save [FILE]",
     "Save what the scheduler shows, for the commands' --state.", "  lanai state save state.json"},
    {"report", command_report, "[FILE]",
     "Write one HTML page of the nodes, the plan, priorities, fairshare and quotas.",
     "  lanai report report.html\n  lanai report --state state.json > report.html"},
    {"metrics", command_metrics, "", "Print figures for Prometheus.",
     "  lanai metrics > lanai.prom.new && mv lanai.prom.new lanai.prom"},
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
    {"compare", command_compare, "POLICY... WORKLOAD",
     "Replay a job log under several policies, and set their waits beside the real ones.",
     "  echo BACKFILLPOLICY PREDICTIVE > new.cfg\n"
     "  sacct -aXP -S now-90days -o "
     "JobID,Submit,Start,Elapsed,Timelimit,NNodes,NCPUS,User,Group,Account,Partition,QOS,ReqTRES "
     "|\n    lanai compare --cluster slurm.conf --html waits.html /dev/null new.cfg -"},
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
    {},
};

static const struct command *find_command(const char *name)
{
    const char *own = g_str_equal(name, "mdiag")       ? "diagnose"
                      : g_str_equal(name, "mschedctl") ? "schedctl"
                                                       : name;
    for (size_t i = 0; commands[i].name; i++)
        if (g_str_equal(commands[i].name, own))
            return &commands[i];
    return nullptr;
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

int main(int, char **argv)
{
    setlocale(LC_CTYPE, "C.UTF-8");
    g_autofree char *name = g_path_get_basename(argv[0]);
    const struct command *command = find_command(name);
    if (!command && argv[1] && (command = find_command(argv[1]))) {
        g_free(name);
        name = g_strconcat("lanai ", *++argv, nullptr);
    }
    g_set_prgname(name);
    int status = command ? command->run(command, argv) : run_lanai(argv[1]);
    return fflush(stdout) == 0 && !ferror(stdout)
               ? status
               : complain("cannot write the output: %s", g_strerror(errno));
}
