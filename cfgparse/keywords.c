/* SPDX-License-Identifier: GPL-2.0-or-later */

#include "cfgparse/keywords.h"

#include <signal.h>

/* clang-format off */

#define UNKNOWN "Maui does not know it"
#define IGNORED "Maui ignores it"

static const struct word booleans[] = {
    {"TRUE", 1}, {"FALSE", 0}, {"YES", 1}, {"NO", 0}, {"ON", 1}, {"OFF", 0}, {"1", 1}, {"0", 0}, {}};
static const struct word server_modes[] = {
    {"NORMAL", MODE_NORMAL}, {"TEST", MODE_TEST}, {"SIMULATION", MODE_OTHER}, {"MONITOR", MODE_TEST},
    {"INTERACTIVE", MODE_OTHER}, {"SINGLESTEP", MODE_OTHER}, {"SLAVE", MODE_OTHER}, {}};
static const struct word backfill_policies[] = {
    {"FIRSTFIT", BACKFILL_FIRST_FIT}, {"BESTFIT", BACKFILL_BEST_FIT},
    {"GREEDY", BACKFILL_GREEDY, .in_maui = "Maui backfills nothing under it"}, {"NONE", BACKFILL_NONE},
    {"PREEMPT", BACKFILL_PREEMPT}, {"PREDICTIVE", BACKFILL_PREDICTIVE},
    {"ON", BACKFILL_FIRST_FIT}, {"TRUE", BACKFILL_FIRST_FIT},
    {"OFF", BACKFILL_NONE}, {"FALSE", BACKFILL_NONE}, {"NO", BACKFILL_NONE}, {"0", BACKFILL_NONE}, {}};
static const struct word backfill_metrics[] = {
    {"PROCS", METRIC_PROCS}, {"SECONDS", METRIC_SECONDS}, {"PROCSECONDS", METRIC_PROC_SECONDS},
    {"NODES", METRIC_NODES, .in_maui = "Maui reads it as PROCS"},
    {"PE", METRIC_PE, .in_maui = UNKNOWN}, {"PESECONDS", METRIC_PE_SECONDS, .in_maui = UNKNOWN}, {}};
static const struct word reservation_policies[] = {
    {"CURRENTHIGHEST", RESERVE_CURRENT_HIGHEST}, {"HIGHEST", RESERVE_HIGHEST}, {"NEVER", RESERVE_NEVER}, {}};
static const struct word thresholds[] = {
    {"NONE", THRESHOLD_NONE}, {"BYPASS", THRESHOLD_BYPASS}, {"QUEUETIME", THRESHOLD_QUEUE_TIME},
    {"XFACTOR", THRESHOLD_XFACTOR}, {}};
static const struct word node_allocations[] = {
    {"PACK", ALLOCATE_PACKED}, {"FIRSTAVAILABLE", ALLOCATE_FIRST}, {"LASTAVAILABLE", ALLOCATE_LAST},
    {"MINRESOURCE", ALLOCATE_MIN_RESOURCE}, {"CPULOAD", ALLOCATE_LEAST_LOADED},
    {"PRIORITY", ALLOCATE_BY_FORMULA}, {"FASTEST", ALLOCATE_FASTEST}, {"MAXBALANCE", ALLOCATE_BALANCED},
    {"CONTIGUOUS", ALLOCATE_CONTIGUOUS}, {"MACHINEPRIO", ALLOCATE_BY_FORMULA},
    {"LOCAL", ALLOCATE_PACKED, "it needs a site's own code in Maui, so it acts as PACK"}, {}};
static const struct word node_accesses[] = {
    {"SHARED", ACCESS_SHARED}, {"SINGLEUSER", ACCESS_SINGLE_USER}, {"SINGLEJOB", ACCESS_SINGLE_JOB},
    {"SINGLETASK", ACCESS_SINGLE_TASK},
    {"DEDICATED", ACCESS_SINGLE_JOB, .in_maui = "Maui reads it as SHARED"}, {}};
static const struct word node_matches[] = {
    {"EXACTNODE", MATCH_EXACT_NODES}, {"EXACTPROC", MATCH_EXACT_PROCS}, {"NONE", 0}, {"AUTO", 0, .in_maui = UNKNOWN}, {}};
static const struct word availabilities[] = {
    {"DEDICATED", TRUST_REQUESTS}, {"COMBINED", TRUST_LOAD_TOO},
    {"UTILIZED", TRUST_LOAD_TOO, .in_maui = "Maui then ignores requests, which Slurm does not allow"}, {}};
static const struct word load_policies[] = {
    {"ADJUSTSTATE", LOAD_ADJUSTS_STATE}, {"ADJUSTPROCS", LOAD_ADJUSTS_PROCS}, {}};
static const struct word nodeset_policies[] = {
    {"NONE", SETS_NONE}, {"ONEOF", SETS_ONE_OF}, {"FIRSTOF", SETS_FIRST_OF}, {"ANYOF", SETS_ANY_OF}, {}};
static const struct word nodeset_attributes[] = {
    {"FEATURE", SETS_BY_FEATURE}, {"MEMORY", SETS_BY_MEMORY}, {"PROCSPEED", SETS_BY_PROC_SPEED}, {}};
static const struct word nodeset_priorities[] = {
    {"MINLOSS", SET_LEAST_LOSS}, {"BESTFIT", SET_SMALLEST}, {"WORSTFIT", SET_LARGEST},
    {"BESTRESOURCE", SET_FASTEST}, {}};
#define LEAVES_OFF "Maui leaves fairshare off"
static const struct word fairshare_policies[] = {
    {"NONE", FS_OFF}, {"DEDICATEDPS", FS_PROC_SECONDS}, {"DEDICATEDPES", FS_PE_SECONDS},
    {"UTILIZEDPS", FS_USED_SECONDS}, {"PSDEDICATED", FS_PROC_SECONDS, .in_maui = LEAVES_OFF},
    {"PESDEDICATED", FS_PE_SECONDS, .in_maui = LEAVES_OFF}, {"PSUTILIZED", FS_USED_SECONDS, .in_maui = LEAVES_OFF},
    {"ON", FS_PROC_SECONDS}, {"TRUE", FS_PROC_SECONDS}, {"YES", FS_PROC_SECONDS},
    {"OFF", FS_OFF}, {"FALSE", FS_OFF}, {"NO", FS_OFF}, {"[NONE]", FS_OFF}, {}};
static const struct word priority_sources[] = {{"HOST", SOURCE_HOST}, {"LANAI", SOURCE_LANAI}, {}};
static const struct word accruals[] = {
    {"QUEUEPOLICY", ACCRUE_WITHIN_LIMITS}, {"ALWAYS", ACCRUE_ALWAYS}, {"FULLPOLICY", ACCRUE_WHILE_ELIGIBLE},
    {"ACCRUE", ACCRUE_WITH_PAUSES, .in_maui = UNKNOWN}, {"RESET", ACCRUE_WHILE_ELIGIBLE, .in_maui = UNKNOWN}, {}};
static const struct word periods[] = {
    {"DAY", PERIOD_DAY}, {"WEEK", PERIOD_WEEK}, {"INFINITY", PERIOD_FOREVER},
    {"INFINITE", PERIOD_FOREVER, .in_maui = "Maui reads it as DAY"},
    {"DAILY", PERIOD_DAY}, {"WEEKLY", PERIOD_WEEK}, {}};
/* Bit 0 is Sunday. */
static const struct word days[] = {
    {"ALL", 127}, {"MON", 2}, {"TUE", 4}, {"WED", 8}, {"THU", 16}, {"FRI", 32}, {"SAT", 64}, {"SUN", 1},
    {"MONDAY", 2}, {"TUESDAY", 4}, {"WEDNESDAY", 8}, {"THURSDAY", 16}, {"FRIDAY", 32}, {"SATURDAY", 64},
    {"SUNDAY", 1}, {"[ALL]", 127}, {}};
static const struct word reservation_accesses[] = {{"SHARED", 0}, {"DEDICATED", RESERVATION_DEDICATED}, {}};
static const struct word reservation_flags[] = {
    {"BYNAME", RESERVATION_BY_NAME}, {"SPACEFLEX", RESERVATION_MOVES}, {"TIMEFLEX", RESERVATION_SLIDES},
    {"SINGLEUSE", RESERVATION_SINGLE_USE}, {"DEDICATEDNODE", RESERVATION_DEDICATED | RESERVATION_WHOLE_NODES},
    {"DEDICATEDRESOURCE", RESERVATION_DEDICATED}, {"OWNERPREEMPT", RESERVATION_OWNER_EVICTS},
    {"PREEMPTEE", 0, "a reservation is not evicted; flag the jobs"}, {"IGNSTATE", 0, "a host list is always taken whatever its state"},
    {"IGNRSV", 0, "a reservation may always overlap others unless it is DEDICATED"},
    {"IGNJOBRSV", 0, "a reservation always goes before those of jobs"},
    {"BESTEFFORT", 0, "placement is always best effort"}, {}};
static const struct word preemptions[] = {{"OFF", PREEMPTION_OFF}, {"LOG", PREEMPTION_LOG}, {"ON", PREEMPTION_ON}, {}};
static const struct word eviction_modes[] = {
    {"REQUEUE", EVICT_REQUEUE}, {"SUSPEND", EVICT_SUSPEND}, {"CANCEL", EVICT_CANCEL, .in_maui = UNKNOWN},
    {"CHECKPOINT", EVICT_REQUEUE, .in_maui = "Maui has the job checkpointed; here it is requeued, and can save itself within a GRACETIME"},
    {"OVERCOMMIT", EVICT_NONE, "Lanai never gives a processor to two jobs"}, {}};
static const struct word signals[] = {
    {"TERM", SIGTERM}, {"INT", SIGINT}, {"HUP", SIGHUP}, {"USR1", SIGUSR1}, {"USR2", SIGUSR2}, {"NONE", 0},
    {"SIGTERM", SIGTERM}, {"SIGINT", SIGINT}, {"SIGHUP", SIGHUP}, {"SIGUSR1", SIGUSR1}, {"SIGUSR2", SIGUSR2}, {}};
static const struct word backfill_orders[] = {
    {"RANDOM", BACKFILL_BY_PRIORITY}, {"DURATION", BACKFILL_SHORTEST_FIRST},
    {"HWDURATION", BACKFILL_SHORTEST_FIRST, "Lanai keeps no record of how true time limits are, so it acts as DURATION"}, {}};
#define HOST_KNOWS "sbatch --requeue and qsub -r say this"
#define EVERY_CREDENTIAL "Maui lifts the limit for every credential, not only the user"
static const struct word job_flags[] = {
    {"RESERVEALWAYS", FLAG_RESERVE_ALWAYS}, {"NORESERVATION", FLAG_NO_RESERVATION, .in_maui = IGNORED},
    {"NOBF", FLAG_NO_BACKFILL}, {"NTR", FLAG_NEXT_TO_RUN, .in_maui = IGNORED},
    {"RUNNOW", FLAG_NEXT_TO_RUN | FLAG_IGNORE_ALL, .in_maui = IGNORED},
    {"DEDICATED", FLAG_DEDICATED}, {"DEDICATEDNODE", FLAG_DEDICATED},
    {"USERESERVED", FLAG_USE_RESERVED}, {"ADVRES", FLAG_USE_RESERVED}, {"SPAN", FLAG_SPAN},
    {"IGNJOBPERUSER", FLAG_IGNORE_USER_JOBS, .in_maui = EVERY_CREDENTIAL},
    {"IGNPROCPERUSER", FLAG_IGNORE_USER_PROCS, .in_maui = EVERY_CREDENTIAL},
    {"IGNNODEPERUSER", FLAG_IGNORE_USER_NODES, .in_maui = EVERY_CREDENTIAL},
    {"IGNPSPERUSER", FLAG_IGNORE_USER_PROC_SECONDS, .in_maui = EVERY_CREDENTIAL},
    {"IGNJOBQUEUEDPERUSER", FLAG_IGNORE_USER_IDLE_JOBS, .in_maui = EVERY_CREDENTIAL},
    {"IGNUSER", FLAG_IGNORE_CREDENTIAL << SCOPE_USER, .in_maui = EVERY_CREDENTIAL},
    {"IGNGROUP", FLAG_IGNORE_CREDENTIAL << SCOPE_GROUP, .in_maui = IGNORED},
    {"IGNACCOUNT", FLAG_IGNORE_CREDENTIAL << SCOPE_ACCOUNT, .in_maui = IGNORED},
    {"IGNCLASS", FLAG_IGNORE_CREDENTIAL << SCOPE_CLASS, .in_maui = UNKNOWN},
    {"IGNSYSTEM", FLAG_IGNORE_CREDENTIAL << SCOPE_SYSTEM}, {"IGNALL", FLAG_IGNORE_ALL},
    {"IGNMAXJOB", FLAG_IGNORE_JOBS, .in_maui = IGNORED}, {"IGNSYSMAXPROC", FLAG_IGNORE_SYSTEM_PROCS},
    {"IGNSYSMAXPS", FLAG_IGNORE_SYSTEM_PROC_SECONDS}, {"IGNSYSMAXTIME", FLAG_IGNORE_SYSTEM_TIME, .in_maui = IGNORED},
    {"PREEMPTOR", FLAG_PREEMPTOR}, {"PREEMPTEE", FLAG_PREEMPTEE}, {"PREEMPTSPV", FLAG_PREEMPTEE_OVER_SOFT_LIMIT},
    {"RESTARTPREEMPT", 0, HOST_KNOWS}, {"RESTARTABLE", 0, HOST_KNOWS}, {"SUSPENDABLE", 0, "any batch job can be suspended"},
    {"IGNHOSTLIST", 0, "no job starts without the nodes that it names"},
    {"NOQUEUE", 0, "srun --immediate does this in Slurm"},
    {"BYNAME", 0, "it belongs on a reservation"}, {"BESTEFFORT", 0, "a range of node counts does this in Slurm"},
    {"PROVISION", 0, "Slurm provisions nodes"}, {"TRIGGER", 0, "Lanai runs no triggers"},
    {"DEADLINE", 0, "sbatch --deadline does this in Slurm"}, {"ENABLEUSERRSV", 0, "only admins make reservations"},
    {}};

#define GLOBAL IN(SCOPE_GLOBAL)
#define PER_PARTITION (GLOBAL | IN(SCOPE_PARTITION))
#define OWNERS (IN(SCOPE_USER) | IN(SCOPE_GROUP) | IN(SCOPE_ACCOUNT) | IN(SCOPE_CLASS) | IN(SCOPE_SYSTEM))
#define EVICTORS (IN(SCOPE_RULE) | IN(SCOPE_QUOTA) | IN(SCOPE_NODE))
#define FIVE (IN(SCOPE_SYSTEM) - 1)

#define FINDS_SLURM "Lanai runs inside slurmctld, and its commands find it through slurm.conf"
#define SLURMS_LOG "Lanai writes to slurmctld's log"

#define COMPONENT(name, cap, component, what) \
    {name "WEIGHT", KEY_COMPONENT_WEIGHTS + (component), GLOBAL, TYPE_NUMBER, "Weight of " what ".", "1"}, \
    {cap, KEY_COMPONENT_CAPS + (component), GLOBAL, TYPE_AMOUNT, "Upper bound on " what ", before its weight.", "0"}
#define FACTOR(name, factor, weight, what) \
    {name "WEIGHT", KEY_FACTOR_WEIGHTS + (factor), GLOBAL, TYPE_NUMBER, "Weight of " what ".", weight}, \
    {name "CAP", KEY_FACTOR_CAPS + (factor), GLOBAL, TYPE_AMOUNT, "Upper bound on that factor, before its weight.", "0"}
#define LIMITS(name, measure, scopes, what, note) \
    {"MAX" name, KEY_LIMIT(STAGE_RUNNING, measure), IN_CREDENTIALS | (scopes), TYPE_LIMIT, what " running at once.", .in_maui = (note)}, \
    {"MAXI" name, KEY_LIMIT(STAGE_IDLE, measure), IN_CREDENTIALS, TYPE_LIMIT, what " waiting their turn; the rest are blocked."}, \
    {"OMAX" name, KEY_OVERRIDE(STAGE_RUNNING, measure), IN(SCOPE_QOS), TYPE_LIMIT, "Replaces MAX" name " for jobs of this QOS."}, \
    {"OMAXI" name, KEY_OVERRIDE(STAGE_IDLE, measure), IN(SCOPE_QOS), TYPE_LIMIT, "Replaces MAXI" name " for jobs of this QOS."}
#define JOB_LIMIT(name, short_name, measure, scopes, what) \
    {name, KEY_LIMIT(STAGE_ONE_JOB, measure), IN_CREDENTIALS | (scopes), TYPE_LIMIT, what " in one job."}, \
    {"OMAXJ" short_name, KEY_OVERRIDE(STAGE_ONE_JOB, measure), IN(SCOPE_QOS), TYPE_LIMIT, "Replaces " name " for jobs of this QOS."}

const struct keyword keywords[] = {
    {"RMPOLLINTERVAL", KEY_POLL_INTERVAL, GLOBAL, TYPE_INTERVAL, "Longest time between cycles. Events start one at once.", "00:01:00", .section = "The scheduler"},
    {"SERVERMODE", KEY_SERVER_MODE, GLOBAL, TYPE_CHOICE, "In TEST mode lanaid only watches another scheduler; a change takes a restart. In Slurm, Lanai is in TEST mode whenever it is loaded beside another scheduler, and under sched/lanai any mode but NORMAL is an error.", "NORMAL", server_modes},
    {"ADMIN1", KEY_ADMIN1, GLOBAL, TYPE_NAMES, "Users who may do anything, beside root and the user that the scheduler runs as."},
    {"ADMIN2", KEY_ADMIN2, GLOBAL, TYPE_NAMES, "Users who may hold, cancel, start and change any job."},
    {"ADMIN3", KEY_ADMIN3, GLOBAL, TYPE_NAMES, "Users who see every job even under Slurm's PrivateData; ALL does not grant that."},
    {"USERS", KEY_ADMIN_USERS, IN(SCOPE_ADMIN), TYPE_NAMES, "Users who have the level's rights."},
    {"GROUPS", KEY_ADMIN_GROUPS, IN(SCOPE_ADMIN), TYPE_NAMES, "Groups whose members have them."},
    {"SERVICES", KEY_ADMIN_SERVICES, IN(SCOPE_ADMIN), TYPE_NAMES, "The commands that the level may use on anyone's jobs, or ALL. Unset: those of ADMIN1, ADMIN2 or ADMIN3; none for another level."},
    {"SERVERPORT", KEY_SERVER_PORT, GLOBAL, TYPE_COUNT, "The TCP port on which commands from other hosts reach the scheduler, with MUNGE. Unset: none does."},
    {"DEFERSTARTCOUNT", KEY_DEFER_START_COUNT, GLOBAL, TYPE_COUNT, "Failed starts after which a job is deferred.", "3", .maui_fallback = "1"},
    {"DEFERTIME", KEY_DEFER_TIME, GLOBAL, TYPE_DURATION, "How long a deferred job waits. 0: never defer.", "00:05:00", .maui_fallback = "1:00:00"},
    {"DEFERCOUNT", KEY_DEFER_COUNT, GLOBAL, TYPE_COUNT, "Deferrals after which the next gives a batch hold. 0: never.", "24"},
    {"JOBMAXOVERRUN", KEY_MAX_OVERRUN, GLOBAL | IN(SCOPE_CLASS), TYPE_DURATION, "Cancel a job this long after its time limit, if the resource manager has let it run on. Unset: never in Slurm, and after 10 minutes in Torque."},

    {"TYPE", KEY_MANAGER_TYPE, IN(SCOPE_MANAGER), TYPE_TEXT, "PBS or TORQUE marks the RMCFG that describes pbs_server. So does having no TYPE and no licence script.", .section = "Torque", .in_slurm = FINDS_SLURM},
    {"HOST", KEY_MANAGER_HOST, IN(SCOPE_MANAGER), TYPE_TEXT, "Where pbs_server runs. Unset: where Torque's own commands find it.", .in_slurm = FINDS_SLURM},
    {"PORT", KEY_MANAGER_PORT, IN(SCOPE_MANAGER), TYPE_COUNT, "Its port. Unset: Torque's default.", .in_slurm = FINDS_SLURM},
    {"EPORT", KEY_MANAGER_EVENT_PORT, IN(SCOPE_MANAGER), TYPE_COUNT, "The port on which lanaid hears the server's wake-ups. Unset: 15004. 0: it only polls.", .in_slurm = FINDS_SLURM},
    {"TIMEOUT", KEY_MANAGER_TIMEOUT, IN(SCOPE_MANAGER), TYPE_DURATION, "How long the server may take to answer. Unset: 30 seconds.", .in_slurm = FINDS_SLURM},
    {"SERVERHOST", KEY_SERVER_HOST, GLOBAL, TYPE_TEXT, "Where commands on other hosts find lanaid. If it is a loopback address, lanaid listens only there.", .in_slurm = FINDS_SLURM},
    {"LOGFILE", KEY_LOG_FILE, GLOBAL, TYPE_TEXT, "lanaid's log. Unset, and in TEST mode: standard error.", .in_slurm = SLURMS_LOG},
    {"LOGDIR", KEY_LOG_DIRECTORY, GLOBAL, TYPE_TEXT, "Where a LOGFILE that is not an absolute path lies. Unset: `log` beside the policy file.", .in_slurm = SLURMS_LOG},
    {"LOGLEVEL", KEY_LOG_LEVEL, GLOBAL, TYPE_COUNT, "Errors, starts and evictions are always logged. From 4, so is each wake-up, each look at the server and each cycle.", "0", .in_slurm = SLURMS_LOG},
    {"LOGFILEMAXSIZE", KEY_LOG_MAX_SIZE, GLOBAL, TYPE_AMOUNT, "Bytes at which the log is rolled. 0: never.", "10000000", .in_slurm = SLURMS_LOG},
    {"LOGFILEROLLDEPTH", KEY_LOG_ROLL_DEPTH, GLOBAL, TYPE_COUNT, "Rolled logs to keep.", "1", .in_slurm = SLURMS_LOG},
    {"JOBNODEMATCHPOLICY", KEY_NODE_MATCH, GLOBAL, TYPE_FLAGS, "What `nodes=2:ppn=4` gets: two nodes (EXACTNODE), two that have just four processors (EXACTPROC), or two lots of four that may share a node (NONE, which is Maui's default).", "EXACTNODE", node_matches, .in_slurm = "a Slurm job gets the layout that it asks for"},
    {"RESOURCELIMITPOLICY", KEY_EXCESS_POLICY, GLOBAL, TYPE_EXCESSES, "What befalls a job that uses more PROC, MEM or SWAP than it asked for, as in `MEM:ALWAYS:CANCEL PROC:EXTENDEDVIOLATION:SUSPEND:00:10:00`. With no action, it is requeued.", .in_slurm = "Slurm enforces what a job may use, through its task/cgroup plugin"},

    {"PRIORITYSOURCE", KEY_PRIORITY_SOURCE, GLOBAL, TYPE_CHOICE, "Whose formula orders the queue. Unset: HOST where Slurm runs multifactor with weights and no setting in this section is changed, else LANAI.", nullptr, priority_sources, .section = "Priority"},
    {"JOBPRIOACCRUALPOLICY", KEY_ACCRUAL, GLOBAL, TYPE_CHOICE, "Queue time restarts at a hard limit (QUEUEPOLICY), whenever the job is blocked (FULLPOLICY) or never (ALWAYS); ACCRUE pauses it while blocked.", "QUEUEPOLICY", accruals},
    {"ENABLENEGJOBPRIORITY", KEY_NEGATIVE_PRIORITY, GLOBAL, TYPE_CHOICE, "Keep priorities below 1 instead of raising them to 1.", "FALSE", booleans},
    {"REJECTNEGPRIOJOBS", KEY_REJECT_NEGATIVE, GLOBAL, TYPE_CHOICE, "Block jobs whose priority is negative.", "FALSE", booleans},
    {"XFMINWCLIMIT", KEY_XFACTOR_MIN_LIMIT, GLOBAL, TYPE_DURATION, "Least time limit used for the expansion factor.", "00:02:00"},
    COMPONENT("CRED", "CREDCAP", COMPONENT_CRED, "the credential component"),
    FACTOR("USER", FACTOR_USER, "0", "the user's PRIORITY"),
    FACTOR("GROUP", FACTOR_GROUP, "0", "the group's PRIORITY"),
    FACTOR("ACCOUNT", FACTOR_ACCOUNT, "0", "the account's PRIORITY"),
    FACTOR("QOS", FACTOR_QOS, "0", "the QOS's PRIORITY"),
    FACTOR("CLASS", FACTOR_CLASS, "0", "the class's PRIORITY, or else a Torque queue's Priority, or a PriorityJobFactor other than 1"),
    COMPONENT("FS", "FSCAP", COMPONENT_FS, "the fairshare component"),
    FACTOR("FSUSER", FACTOR_FS_USER, "0", "the user's FSTARGET less its usage"),
    FACTOR("FSGROUP", FACTOR_FS_GROUP, "0", "the group's FSTARGET less its usage"),
    FACTOR("FSACCOUNT", FACTOR_FS_ACCOUNT, "0", "the account's FSTARGET less its usage"),
    FACTOR("FSQOS", FACTOR_FS_QOS, "0", "the QOS's FSTARGET less its usage"),
    FACTOR("FSCLASS", FACTOR_FS_CLASS, "0", "the class's FSTARGET less its usage"),
    FACTOR("FSTREE", FACTOR_FS_TREE, "1", "shares less usage, summed along the job's branch of the FSTREE"),
    COMPONENT("SERVICE", "SERVICECAP", COMPONENT_SERVICE, "the service component"),
    FACTOR("QUEUETIME", FACTOR_QUEUE_TIME, "1", "minutes in the queue"),
    FACTOR("XFACTOR", FACTOR_XFACTOR, "0", "the expansion factor, (queue time + time limit) / time limit"),
    FACTOR("BYPASS", FACTOR_BYPASS, "0", "the times that a job behind it was backfilled"),
    COMPONENT("TARGET", "TARGETCAP", COMPONENT_TARGET, "the target component"),
    FACTOR("TARGETQUEUETIME", FACTOR_TARGET_QUEUE_TIME, "0", "1 / (seconds left to QTTARGET) squared"),
    FACTOR("TARGETXFACTOR", FACTOR_TARGET_XFACTOR, "0", "1 / (what is left to XFTARGET) squared"),
    COMPONENT("RES", "RESCAP", COMPONENT_RES, "the resource component"),
    FACTOR("NODE", FACTOR_NODES, "0", "the nodes asked for"),
    FACTOR("PROC", FACTOR_PROCS, "0", "the processors asked for"),
    FACTOR("MEM", FACTOR_MEMORY, "0", "the megabytes of memory asked for"),
    FACTOR("SWAP", FACTOR_SWAP, "0", "the megabytes of swap asked for"),
    FACTOR("DISK", FACTOR_DISK, "0", "the megabytes of disk asked for"),
    FACTOR("PS", FACTOR_PROC_SECONDS, "0", "processors times the time limit"),
    FACTOR("PE", FACTOR_PE, "0", "processor equivalents: the job's largest share of any resource, in processors"),
    FACTOR("WALLTIME", FACTOR_WALL_TIME, "0", "the time limit in seconds"),
    FACTOR("UPROC", FACTOR_USER_PROCS, "0", "the processors that the user has running"),
    FACTOR("UJOB", FACTOR_USER_JOBS, "0", "the jobs that the user has running"),

    {"FSPOLICY", KEY_FS_POLICY, GLOBAL, TYPE_FS_POLICY, "What counts as usage. With % after it, a factor is 1 - usage / target. slurmctld does not learn CPU time, so there UTILIZEDPS counts as DEDICATEDPS.", "NONE", fairshare_policies, .section = "Fairshare"},
    {"FSINTERVAL", KEY_FS_INTERVAL, GLOBAL, TYPE_INTERVAL, "Length of a window.", "12:00:00"},
    {"FSDEPTH", KEY_FS_DEPTH, GLOBAL, TYPE_COUNT, "Windows that count, the current one included.", "8"},
    {"FSDECAY", KEY_FS_DECAY, GLOBAL, TYPE_FRACTION, "Weight of a window against the one after it.", "1"},
    {"FSCHARGE", KEY_FS_CHARGE, GLOBAL, TYPE_COUNTS, "Processors charged on top for each gigabyte (MEM), generic resource or licence, as in `MEM:0.25,gpu:8`."},
    {"FSTREETIERMULTIPLIER", KEY_FS_TIER_MULTIPLIER, GLOBAL, TYPE_POSITIVE, "Weight of each level of the FSTREE against the one above it.", "1"},
    {"FSTARGET", KEY_FS_TARGET, FIVE, TYPE_FS_TARGET, "Percent of usage to aim for: `25`, a floor `25+` or a ceiling `25-`. `25%`, or usage in seconds as in `3600^`, is a cap that blocks jobs."},
    {"FSCAP", KEY_FS_CAP, FIVE, TYPE_FS_TARGET, "A cap beside a target: percent, or usage in seconds with `^`.", .in_maui = UNKNOWN},
    {"FSUSAGEFACTOR", KEY_FS_USAGE_FACTOR, IN(SCOPE_CLASS) | IN(SCOPE_QOS), TYPE_AMOUNT, "Multiplies what its jobs are charged."},
    {"SHARES", KEY_SHARES, IN(SCOPE_SHARE), TYPE_AMOUNT, "Its part of its parent, against its siblings' shares. Unset: 1."},
    {"MEMBERLIST", KEY_SHARE_MEMBERS, IN(SCOPE_SHARE), TYPE_MEMBERS, "Its children: other FSTREE names, and credentials as in `user:bob,acct:chem`."},

    {"BACKFILLPOLICY", KEY_BACKFILL_POLICY, PER_PARTITION, TYPE_CHOICE, "How jobs without a reservation fill gaps: by priority, by largest metric, by the best combination, or not at all. Under PREEMPT nobody reserves, and the first job in a pool evicts those that went ahead of it. PREDICTIVE learns how long jobs really run, and favours the short ones.", "FIRSTFIT", backfill_policies, .section = "Backfill and job reservations"},
    {"BACKFILLDEPTH", KEY_BACKFILL_DEPTH, PER_PARTITION, TYPE_COUNT, "Jobs that backfill considers in each pool, among those that fit. 0: all.", "0"},
    {"BACKFILLMETRIC", KEY_BACKFILL_METRIC, PER_PARTITION, TYPE_CHOICE, "What BESTFIT and GREEDY maximise.", "PROCS", backfill_metrics},
    {"BACKFILLMAXSCHEDULES", KEY_BACKFILL_MAX_SCHEDULES, PER_PARTITION, TYPE_COUNT, "Steps that GREEDY may search in one cycle.", "10000"},
    {"WAITTARGET", KEY_WAIT_TARGET, GLOBAL, TYPE_DURATION, "With PREDICTIVE: the wait from which a job's reservation is firm. 0: it follows the longest wait of the last year.", "0"},
    {"PREDICTIONWEIGHT", KEY_PREDICTION_WEIGHT, GLOBAL, TYPE_AMOUNT, "With PREDICTIVE: the points of priority that half the predicted run time is worth.", "2000"},
    {"BFCHUNKDURATION", KEY_CHUNK_DURATION, PER_PARTITION, TYPE_DURATION, "With FIRSTFIT: for this long after a job ends, freed processors are kept for a large job.", "0"},
    {"BFCHUNKSIZE", KEY_CHUNK_SIZE, PER_PARTITION, TYPE_COUNT, "Processors that make a job large for BFCHUNKDURATION.", "0"},
    {"RESERVATIONPOLICY", KEY_RESERVATION_POLICY, PER_PARTITION, TYPE_CHOICE, "A job loses its reservation when overtaken, keeps it until it starts, or gets none.", "CURRENTHIGHEST", reservation_policies},
    {"RESERVATIONDEPTH", KEY_RESERVATION_DEPTH, PER_PARTITION | IN(SCOPE_BUCKET), TYPE_DEPTH, "Waiting jobs that get a reservation in each pool. `RESERVATIONDEPTH[name]` makes a bucket with a depth of its own.", "ALL", .maui_fallback = "1"},
    {"RESERVATIONQOSLIST", KEY_RESERVATION_QOS_LIST, GLOBAL | IN(SCOPE_BUCKET), TYPE_NAMES, "The QOS whose jobs a bucket takes. One that names a QOS comes before one for ALL.", "ALL"},
    {"RESERVATIONTHRESHOLDTYPE", KEY_THRESHOLD_TYPE, PER_PARTITION, TYPE_CHOICE, "What must pass the threshold before a job may reserve.", "NONE", thresholds},
    {"RESERVATIONTHRESHOLDVALUE", KEY_THRESHOLD_VALUE, PER_PARTITION, TYPE_AMOUNT, "That threshold; QUEUETIME is in seconds.", "0"},

    {"PRIORITY", KEY_PRIORITY, FIVE | IN(SCOPE_NODE), TYPE_NUMBER, "A credential's priority; of a node, its rank under NODEALLOCATIONPOLICY PRIORITY.", .section = "Credentials"},
    {"QDEF", KEY_QOS_DEFAULT, OWNERS, TYPE_NAME, "QOS of a job that asks for none."},
    {"QLIST", KEY_QOS_LIST, OWNERS, TYPE_ACCESS_LIST, "QOS that its jobs may ask for."},
    {"PARTITION", KEY_PARTITION, IN(SCOPE_CLASS), TYPE_NAMES, "Partitions to which the class is confined.", .in_maui = IGNORED},
    {"PDEF", KEY_PARTITION_DEFAULT, IN_CREDENTIALS, TYPE_NAME, "Partition to try first."},
    {"PLIST", KEY_PARTITION_LIST, IN_CREDENTIALS, TYPE_ACCESS_LIST, "Partitions that its jobs may use."},
    {"ADEF", KEY_ACCOUNT_DEFAULT, OWNERS & ~IN(SCOPE_ACCOUNT), TYPE_NAME, "Account of a job that has none."},
    {"MEMBERULIST", KEY_MEMBERS, IN(SCOPE_ACCOUNT) | IN(SCOPE_QOS), TYPE_NAMES, "The only users who may use it.", .in_maui = UNKNOWN},
    {"JOBFLAGS", KEY_JOB_FLAGS, IN_CREDENTIALS, TYPE_FLAGS, "Flags for its jobs. Lines add up.", nullptr, job_flags},
    {"QFLAGS", KEY_QOS_FLAGS, IN(SCOPE_QOS), TYPE_FLAGS, "The same flags. `USERESERVED:name` binds its jobs to one reservation.", nullptr, job_flags},
    {"QTWEIGHT", KEY_QUEUE_TIME_WEIGHT, IN(SCOPE_QOS), TYPE_NUMBER, "Added to QUEUETIMEWEIGHT."},
    {"XFWEIGHT", KEY_XFACTOR_WEIGHT, IN(SCOPE_QOS), TYPE_NUMBER, "Added to XFACTORWEIGHT."},
    {"QTTARGET", KEY_QUEUE_TIME_TARGET, IN(SCOPE_QOS), TYPE_DURATION, "Queue time to stay under.", .in_maui = "Maui gives the full boost at once"},
    {"XFTARGET", KEY_XFACTOR_TARGET, IN(SCOPE_QOS), TYPE_AMOUNT, "Expansion factor to stay under."},
    {"DEFAULT.WCLIMIT", KEY_DEFAULT_TIME_LIMIT, IN_CREDENTIALS, TYPE_INTERVAL, "Time limit of a job that has none."},
    {"DEFAULT.FEATURES", KEY_DEFAULT_FEATURES, IN(SCOPE_CLASS), TYPE_NAMES, "Features for a job that asks for none."},
    {"MAXPROCPERNODE", KEY_MAX_PROCS_PER_NODE, IN(SCOPE_CLASS), TYPE_COUNT, "Processors that its jobs may hold on one node."},

    {"MAXJOB", KEY_LIMIT(STAGE_RUNNING, MEASURE_JOBS), IN(SCOPE_NODE), TYPE_LIMIT, "Jobs on one node; `MAXJOB[USER]` for each user.", .section = "Limits"},
    LIMITS("JOB", MEASURE_JOBS, 0, "Jobs", nullptr),
    LIMITS("PROC", MEASURE_PROCS, IN(SCOPE_NODE), "Processors", nullptr),
    LIMITS("NODE", MEASURE_NODES, 0, "Distinct nodes", "Maui adds up the node counts that jobs ask for"),
    LIMITS("PE", MEASURE_PE, 0, "Processor equivalents", nullptr),
    LIMITS("PS", MEASURE_PROC_SECONDS, 0, "Outstanding processor-seconds", nullptr),
    LIMITS("WC", MEASURE_WALL_TIME, 0, "Outstanding time limits", nullptr),
    LIMITS("MEM", MEASURE_MEMORY, 0, "Megabytes of memory", "Maui does not enforce it"),
    LIMITS("GRES", MEASURE_NAMED, 0, "Units of the generic resource or licence in brackets", UNKNOWN),
    JOB_LIMIT("MAXPROCPERJOB", "PROC", MEASURE_PROCS, 0, "Processors"),
    JOB_LIMIT("MAXNODEPERJOB", "NODE", MEASURE_NODES, 0, "Nodes"),
    JOB_LIMIT("MAXPEPERJOB", "PE", MEASURE_PE, IN(SCOPE_NODE), "Processor equivalents"),
    JOB_LIMIT("MAXPSPERJOB", "PS", MEASURE_PROC_SECONDS, 0, "Processor-seconds"),
    JOB_LIMIT("MAX.WCLIMIT", "WC", MEASURE_WALL_TIME, 0, "Time limit"),
    JOB_LIMIT("MAXMEMPERJOB", "MEM", MEASURE_MEMORY, 0, "Megabytes of memory"),
    JOB_LIMIT("MAXGRESPERJOB", "GRES", MEASURE_NAMED, 0, "Units of the generic resource or licence in brackets"),

    {"PARTITION", KEY_PARTITION, EVICTORS | IN_RESERVATIONS, TYPE_NAME, "The partition that a node is in, that a reservation lies in, or to which a rule or quota applies.", .section = "Nodes"},
    {"FEATUREPARTITIONHEADER", KEY_PARTITION_HEADER, GLOBAL, TYPE_NAME, "A node feature that starts with this names the node's partition."},
    {"FEATURES", KEY_FEATURES, IN(SCOPE_NODE), TYPE_NAMES, "Features to add, for patterns, node sets and DEFAULT.FEATURES. Torque's feature= sees them too; Slurm's --constraint does not."},
    {"GRES", KEY_GENERIC_RESOURCES, IN(SCOPE_NODE), TYPE_COUNTS, "Generic resources, as in `gpu:2`; under NODECFG[GLOBAL], licences. Counts that the resource manager gives can only be lowered."},
    {"CFGMEM", KEY_NODE_MEMORY, IN(SCOPE_NODE), TYPE_SIZE, "Memory to plan with. A live node's can only be lowered."},
    {"CFGSWAP", KEY_NODE_SWAP, IN(SCOPE_NODE), TYPE_SIZE, "Swap, for processor equivalents."},
    {"CFGDISK", KEY_NODE_DISK, IN(SCOPE_NODE), TYPE_SIZE, "Disk, for processor equivalents."},
    {"SPEED", KEY_SPEED, IN(SCOPE_NODE), TYPE_POSITIVE, "Relative speed, for choosing nodes. Unset: 1."},
    {"PROCSPEED", KEY_PROC_SPEED, IN(SCOPE_NODE), TYPE_POSITIVE, "Megahertz, for choosing nodes and for node sets."},
    {"FEATUREPROCSPEEDHEADER", KEY_PROC_SPEED_HEADER, GLOBAL, TYPE_NAME, "A node feature that starts with this gives its PROCSPEED."},
    {"NODEALLOCATIONPOLICY", KEY_NODE_ALLOCATION, PER_PARTITION, TYPE_CHOICE, "Which nodes a starting job takes. PACK fills shared nodes and follows Slurm's node weights.", "PACK", node_allocations},
    {"PRIORITYF", KEY_NODE_FORMULA, IN(SCOPE_NODE), TYPE_FORMULA, "A node's rank under NODEALLOCATIONPOLICY PRIORITY, as in `'APROCS - 10*JOBCOUNT'`. Terms: APROCS AMEM CPROCS CMEM CDISK CSWAP JOBCOUNT LOAD PRIORITY RESAFFINITY SPEED USAGE."},
    {"NODEACCESSPOLICY", KEY_NODE_ACCESS, PER_PARTITION | IN(SCOPE_CLASS), TYPE_CHOICE, "Who may share a node.", "SHARED", node_accesses},
    {"NODEAVAILABILITYPOLICY", KEY_NODE_AVAILABILITY, GLOBAL, TYPE_AVAILABILITY, "Whether a node's load, beside its jobs' requests, takes up processors.", "DEDICATED", availabilities},
    {"NODEMAXLOAD", KEY_MAX_LOAD, GLOBAL | IN(SCOPE_NODE), TYPE_AMOUNT, "Load at which a node takes no more jobs. 0: none.", "0"},
    {"NODELOADPOLICY", KEY_NODE_LOAD_POLICY, GLOBAL, TYPE_CHOICE, "With ADJUSTPROCS, a node offers only the processors that keep it under NODEMAXLOAD.", "ADJUSTSTATE", load_policies},
    {"ENABLEMULTINODEJOBS", KEY_MULTI_NODE_JOBS, GLOBAL, TYPE_CHOICE, "Whether a job may use several nodes.", "TRUE", booleans},
    {"NODESETPOLICY", KEY_NODESET_POLICY, GLOBAL, TYPE_CHOICE, "A job's nodes come from the best one set, the first set that has room, or any of the sets.", "NONE", nodeset_policies},
    {"NODESETATTRIBUTE", KEY_NODESET_ATTRIBUTE, GLOBAL, TYPE_CHOICE, "What makes nodes a set.", "FEATURE", nodeset_attributes},
    {"NODESETLIST", KEY_NODESET_LIST, GLOBAL, TYPE_NAMES, "The features, megabytes or megahertz that make sets. Unset: all."},
    {"NODESETDELAY", KEY_NODESET_DELAY, GLOBAL, TYPE_DURATION, "0 makes sets a preference; anything else makes them a rule.", "0"},
    {"NODESETPRIORITYTYPE", KEY_NODESET_PRIORITY, GLOBAL, TYPE_CHOICE, "The best set for ONEOF: most even in speed, fewest free processors, most, or fastest.", "MINLOSS", nodeset_priorities},
    {"NODESETTOLERANCE", KEY_NODESET_TOLERANCE, GLOBAL, TYPE_AMOUNT, "PROCSPEED sets also take nodes that are faster by up to this fraction.", "0"},

    {"PERIOD", KEY_PERIOD, IN_RESERVATIONS, TYPE_CHOICE, "How often it recurs. Unset: DAY.", nullptr, periods, .section = "Standing and admin reservations"},
    {"DAYS", KEY_DAYS, IN_RESERVATIONS, TYPE_FLAGS, "Days on which a daily one begins. Unset: all.", nullptr, days},
    {"STARTTIME", KEY_START_TIME, IN_RESERVATIONS, TYPE_TIME_OF_DAY, "Local time at which it begins."},
    {"ENDTIME", KEY_END_TIME, IN_RESERVATIONS, TYPE_TIME_OF_DAY, "Local time at which it ends; if that is not after its start, in the next period."},
    {"WSTARTTIME", KEY_WEEK_START_TIME, IN_RESERVATIONS, TYPE_TIME_OF_DAY, "With PERIOD=WEEK, D:HH:MM:SS from Sunday 00:00. Unset: STARTTIME."},
    {"WENDTIME", KEY_WEEK_END_TIME, IN_RESERVATIONS, TYPE_TIME_OF_DAY, "Its end, likewise."},
    {"DEPTH", KEY_PERIODS_AHEAD, IN_RESERVATIONS, TYPE_COUNT, "Periods that planning sees, the current one included. Unset: 2."},
    {"HOSTLIST", KEY_HOST_LIST, IN_RESERVATIONS, TYPE_PATTERN, "Nodes on which it may lie. Without TASKCOUNT it takes them all."},
    {"NODEFEATURES", KEY_NODE_FEATURES, IN_RESERVATIONS, TYPE_NAMES, "Features that its nodes must have."},
    {"TASKCOUNT", KEY_TASK_COUNT, IN_RESERVATIONS, TYPE_COUNT, "Tasks to reserve."},
    {"RESOURCES", KEY_TASK_SIZE, IN_RESERVATIONS, TYPE_COUNTS, "Size of a task, as in `PROCS:2;MEM:512`. Unset: a whole node."},
    {"TPN", KEY_TASKS_PER_NODE, IN_RESERVATIONS, TYPE_COUNT, "Fewest tasks on one node."},
    {"ACCESS", KEY_RESERVATION_ACCESS, IN_RESERVATIONS, TYPE_CHOICE, "DEDICATED keeps it off the nodes of other reservations.", nullptr, reservation_accesses},
    {"FLAGS", KEY_RESERVATION_FLAGS, IN_RESERVATIONS, TYPE_FLAGS, "BYNAME: jobs must also name it. SPACEFLEX: it leaves nodes that go down. TIMEFLEX: an admin reservation waits for running jobs. OWNERPREEMPT: its OWNER's jobs evict PREEMPTEE jobs from it. SINGLEUSE: it ends with its first job.", nullptr, reservation_flags},
    {"RSVPROFILE", KEY_RESERVATION_PROFILE, IN(SCOPE_STANDING), TYPE_NAME, "An RSVPROFILE that gives the attributes not written here.", .in_maui = UNKNOWN},
    {"USERLIST", KEY_USER_LIST, IN_RESERVATIONS, TYPE_ACL, "Users that it admits."},
    {"GROUPLIST", KEY_GROUP_LIST, IN_RESERVATIONS, TYPE_ACL, "Groups that it admits."},
    {"ACCOUNTLIST", KEY_ACCOUNT_LIST, IN_RESERVATIONS, TYPE_ACL, "Accounts that it admits."},
    {"CLASSLIST", KEY_CLASS_LIST, IN_RESERVATIONS, TYPE_ACL, "Classes that it admits."},
    {"QOSLIST", KEY_QOS_ACCESS_LIST, IN_RESERVATIONS, TYPE_ACL, "QOS that it admits."},
    {"JOBATTRLIST", KEY_JOB_ATTRIBUTE_LIST, IN_RESERVATIONS, TYPE_ACL, "PREEMPTEE admits the jobs that have that flag."},
    {"JOBSETLIST", KEY_JOB_SET_LIST, IN_RESERVATIONS, TYPE_ACL, "Job sets that it admits."},
    {"OWNER", KEY_OWNER, IN_RESERVATIONS, TYPE_MEMBERS, "For OWNERPREEMPT, as in `GROUP:chem` or `JOBSET:mc`."},
    {"MAXTIME", KEY_TIME_ACCESS, IN_RESERVATIONS, TYPE_COMPARISON, "Admits jobs that overlap it for at most this long."},
    {"PROCLIMIT", KEY_PROC_ACCESS, IN_RESERVATIONS, TYPE_COMPARISON, "Admits jobs of at most this many processors; `PROCLIMIT>=64` for at least."},
    {"TASKLIMIT", KEY_TASK_ACCESS, IN_RESERVATIONS, TYPE_COMPARISON, "Likewise for tasks."},

    {"USER", KEY_SET_USER + SCOPE_USER, IN(SCOPE_JOB_SET), TYPE_PATTERN, "Users whose jobs are in the set. A job must match each attribute that is given.", .section = "Job sets"},
    {"GROUP", KEY_SET_USER + SCOPE_GROUP, IN(SCOPE_JOB_SET), TYPE_PATTERN, "Groups."},
    {"ACCOUNT", KEY_SET_USER + SCOPE_ACCOUNT, IN(SCOPE_JOB_SET), TYPE_PATTERN, "Accounts."},
    {"CLASS", KEY_SET_USER + SCOPE_CLASS, IN(SCOPE_JOB_SET), TYPE_PATTERN, "Classes."},
    {"QOS", KEY_SET_USER + SCOPE_QOS, IN(SCOPE_JOB_SET), TYPE_PATTERN, "Qualities of service."},
    {"SUBMITHOST", KEY_SET_HOST, IN(SCOPE_JOB_SET), TYPE_PATTERN, "Hosts that jobs were submitted on: short names, addresses and subnets."},
    {"WCKEY", KEY_SET_WCKEY, IN(SCOPE_JOB_SET), TYPE_PATTERN, "Workload characterisation keys."},
    {"COMMENT", KEY_SET_COMMENT, IN(SCOPE_JOB_SET), TYPE_PATTERN, "Comments."},
    {"JOBNAME", KEY_SET_JOB_NAME, IN(SCOPE_JOB_SET), TYPE_PATTERN, "Jobs' names."},

    {"PREEMPTION", KEY_PREEMPTION, GLOBAL, TYPE_CHOICE, "Whether evictions are made, or only logged. Unset: they are made, but those of a line that Maui ignored are only logged.", nullptr, preemptions, .section = "Eviction"},
    {"MAXPREEMPTPERMINUTE", KEY_EVICTION_RATE, GLOBAL, TYPE_POSITIVE, "Victims in any minute. One job that needs more waits for a minute that has had none.", "100"},
    {"PREEMPTPOLICY", KEY_EVICTION_MODES, GLOBAL, TYPE_MODES, "How to evict, in order of preference. A job that can take none is left running.", "REQUEUE", eviction_modes},
    {"MODE", KEY_EVICTION_MODES, EVICTORS, TYPE_MODES, "In place of PREEMPTPOLICY.", nullptr, eviction_modes},
    {"GRACETIME", KEY_GRACE_TIME, GLOBAL | EVICTORS, TYPE_DURATION, "Time from the warning signal to the eviction.", "0"},
    {"PREEMPTSIGNAL", KEY_WARNING_SIGNAL, GLOBAL, TYPE_CHOICE, "That signal. It goes to the batch script and every step.", "TERM", signals},
    {"MINRUNTIME", KEY_MIN_RUN_TIME, EVICTORS, TYPE_DURATION, "How long a victim must have run."},
    {"MINADMINSTIME", KEY_MIN_SUSPENSION, GLOBAL, TYPE_DURATION, "Least time for which a job stays suspended.", "10", .in_maui = IGNORED},
    {"JOBMAXPREEMPTCOUNT", KEY_MAX_EVICTIONS, GLOBAL, TYPE_COUNT, "Times that one job may be evicted, by all rules together. 0: no limit.", "0"},
    {"PREEMPTMINTIME", KEY_MIN_RUN_TIME, IN(SCOPE_QOS), TYPE_DURATION, "Run time before which no rule evicts its jobs."},
    {"PREEMPTMAXTIME", KEY_MAX_RUN_TIME, IN(SCOPE_QOS), TYPE_DURATION, "Run time after which none does."},
    {"BFPRIORITYPOLICY", KEY_BACKFILL_ORDER, GLOBAL, TYPE_CHOICE, "With BACKFILLPOLICY PREEMPT: backfill by priority (RANDOM), or the shortest first.", "RANDOM", backfill_orders},
    {"PREEMPTOR", KEY_PREEMPTORS, IN(SCOPE_RULE), TYPE_ACL, "Job sets that may evict. `!name` is every other job, and ALL is all."},
    {"PREEMPTEE", KEY_PREEMPTEES, IN(SCOPE_RULE), TYPE_ACL, "Job sets that they may evict."},
    {"MAXPERJOB", KEY_MAX_PER_JOB, IN(SCOPE_RULE), TYPE_COUNT, "Times that the rule may take one job. Unset: 1 if it has MINRUNTIME and another rule points back; else 0, no limit."},
    {"PROTECTTIME", KEY_PROTECT_TIME, IN(SCOPE_RULE), TYPE_DURATION, "How long nothing evicts a job that the rule has started. Unset: its MINRUNTIME if another rule points back."},
    {"NODES", KEY_HOST_LIST, IN(SCOPE_RULE) | IN(SCOPE_QUOTA), TYPE_PATTERN, "Nodes to which a rule or a top-level quota group applies."},
    {"RANK", KEY_RANK, IN(SCOPE_NODE), TYPE_COUNTS, "The node's preference among job sets, as in `mc:50,friends:40`. It steers placement, and bars eviction by a lower rank."},
    {"RANKPREEMPT", KEY_RANK_EVICTS, IN(SCOPE_NODE), TYPE_CHOICE, "A higher rank evicts a lower one.", nullptr, booleans},
    {"RETIREMENTTIME", KEY_RETIREMENT_TIME, IN(SCOPE_NODE), TYPE_DURATION, "Run time before which no rule evicts a job on the node."},

    {"QUOTA", KEY_QUOTA, IN(SCOPE_QUOTA), TYPE_QUOTA, "The guarantee: a count (`7`), or a fraction of the parent (`0.5`, `1.0`, `50%`).", .section = "Quotas and licences"},
    {"RESOURCE", KEY_RESOURCE, IN(SCOPE_QUOTA) | IN(SCOPE_RULE), TYPE_RESOURCE, "What a top-level group divides: `procs` (unset), `nodes`, `gres:NAME` or `license:NAME`. A rule with a licence applies only between jobs that need it."},
    {"JOBS", KEY_QUOTA_JOBS, IN(SCOPE_QUOTA), TYPE_ACL, "Job sets that are in the group. Unset: jobs whose account, or a parent of it, has the group's name."},
    {"SURPLUS", KEY_SURPLUS, IN(SCOPE_QUOTA), TYPE_CHOICE, "It may borrow what others leave unused. Otherwise its guarantee is also its cap.", nullptr, booleans},
    {"RECLAIM", KEY_RECLAIM, IN(SCOPE_QUOTA), TYPE_CHOICE, "It evicts borrowers to get its guarantee. Children inherit this, and MODE, GRACETIME and MINRUNTIME.", nullptr, booleans},
    {"COUNT", KEY_LICENCE_COUNT, IN(SCOPE_LICENCE), TYPE_COUNT, "How many the cluster's jobs may hold. Slurm's own count can only be lowered."},
    {"SERVER", KEY_LICENCE_SERVER, IN(SCOPE_LICENCE), TYPE_TEXT, "The FlexLM server to poll, as in `27000@lic1`."},
    {"FEATURE", KEY_LICENCE_FEATURE, IN(SCOPE_LICENCE), TYPE_TEXT, "Its exact name there. Unset: the name in the brackets."},
    {"LMUTIL", KEY_LMUTIL, IN(SCOPE_LICENCE), TYPE_TEXT, "The path of lmutil. Unset: it is looked for in the scheduler's PATH."},
    {"MARGIN", KEY_LICENCE_MARGIN, IN(SCOPE_LICENCE), TYPE_COUNT, "How many to leave free on the server."},
    {"RESOURCETYPE", KEY_MANAGER_RESOURCE, IN(SCOPE_MANAGER), TYPE_TEXT, "LICENSE makes CLUSTERQUERYURL a licence script."},
    {"CLUSTERQUERYURL", KEY_QUERY_SCRIPT, IN(SCOPE_MANAGER), TYPE_TEXT, "`exec://PATH` of a script that prints `GLOBAL CRES=name:issued ARES=name:free`."},
    {"TOOLSDIR", KEY_TOOLS_DIRECTORY, GLOBAL, TYPE_TEXT, "What `$TOOLSDIR` stands for there. Unset: `tools` beside the policy file."},
    {"LICENSEPOLLINTERVAL", KEY_LICENCE_INTERVAL, GLOBAL, TYPE_INTERVAL, "Time between polls. A reading is stale after three of these and the timeout.", "30"},
    {"LICENSETIMEOUT", KEY_LICENCE_TIMEOUT, GLOBAL, TYPE_INTERVAL, "Time that one poll may take.", "20"},
    {},
};

const struct record_kind record_kinds[] = {
    {"USERCFG", SCOPE_USER, "users"}, {"GROUPCFG", SCOPE_GROUP, "groups"},
    {"ACCOUNTCFG", SCOPE_ACCOUNT, "accounts"}, {"CLASSCFG", SCOPE_CLASS, "classes: Slurm's partitions or Torque's queues"},
    {"QOSCFG", SCOPE_QOS, "qualities of service"}, {"SYSCFG", SCOPE_SYSTEM, "all jobs together; it needs no index"},
    {"NODECFG", SCOPE_NODE, "nodes"}, {"PARCFG", SCOPE_PARTITION, "partitions"},
    {"SRCFG", SCOPE_STANDING, "a standing reservation"},
    {"RSVPROFILE", SCOPE_PROFILE, "a template for SRCFG and setres"},
    {"FSTREE", SCOPE_SHARE, "a branch of the fairshare tree"},
    {"JOBSET", SCOPE_JOB_SET, "a named set of jobs"}, {"PREEMPTCFG", SCOPE_RULE, "a rule on who may evict whom"},
    {"QUOTACFG", SCOPE_QUOTA, "a quota group; `A.sys` is a child of `A`"}, {"LICENSECFG", SCOPE_LICENCE, "a licence"},
    {"RMCFG", SCOPE_MANAGER, "Torque's server, or a licence script"},
    {"ADMINCFG", SCOPE_ADMIN, "a level of admins; 1 to 3 are those of ADMIN1 to ADMIN3"},
    {"SYSTEMCFG", SCOPE_SYSTEM}, {"SCHEDCFG", SCOPE_SERVICE},
    {},
};

/* clang-format on */

const struct record_kind *record_kind_named(const char *name)
{
    for (const struct record_kind *kind = record_kinds; kind->name; kind++)
        if (!g_ascii_strcasecmp(kind->name, name))
            return kind;
    return nullptr;
}

const char *record_kind_name(enum scope scope)
{
    const struct record_kind *kind = record_kinds;
    while (kind->name && kind->scope != scope)
        kind++;
    return kind->name;
}

const struct keyword *keyword_for_key(enum key key, enum scope scope)
{
    for (const struct keyword *keyword = keywords; keyword->name; keyword++)
        if (keyword->key == key && keyword->scopes & IN(scope))
            return keyword;
    return nullptr;
}
