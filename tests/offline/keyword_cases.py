"""For each keyword and each of its choices, a workload whose schedule it changes."""

from dataclasses import dataclass, field

from support import DAY, HOUR, job

ONE = "NodeName=n1 CPUs=4 RealMemory=4000 TmpDisk=1000 Gres=gpu:4\nLicenses=mat:4"
TWO = "NodeName=n[1-2] CPUs=4 RealMemory=4000"
FOUR = "NodeName=n[1-4] CPUs=1 RealMemory=4000"


@dataclass
class Case:
    line: str  # the schedule is as expected with it, and not without
    jobs: list
    expected: dict  # job number to a start time, to nodes, or to None for never
    base: str = ""
    cluster: str = ONE
    options: list = field(default_factory=list)


CASES = []


def case(*arguments, **named):
    CASES.append(Case(*arguments, **named))


# Priority. Job 1 holds the machine until 1000; then 2 goes before 3, unless 3 has the higher priority.

def race(first=None, second=None, blocker=None):
    return [job(0, 1000, 4, **{"user": "root", "group": "root", **(blocker or {})}),
            job(**{"submit": 10, "procs": 3, **(first or {})}), job(**{"submit": 600, "procs": 3, **(second or {})})]


OVERTAKES, IN_ORDER = {3: 1000, 2: 1100}, {2: 1000, 3: 1100}
FAIRSHARE = "FSPOLICY DEDICATEDPS\n"
CREDENTIALS = {"USER": "user", "GROUP": "group", "ACCOUNT": "account", "QOS": "qos", "CLASS": "queue"}


def factor(name, jobs, base="", weight=1000, cluster=ONE):
    case(f"{name}WEIGHT {weight}", jobs, {3: 1000}, base, cluster)
    case(f"{name}CAP 1e-9", jobs, {2: 1000}, f"{base}\n{name}WEIGHT {weight}", cluster)


for kind, column in CREDENTIALS.items():
    factor(kind, race(second={column: "vip"}), f"{kind}CFG[vip] PRIORITY=10")
    factor(f"FS{kind}", race({column: "hog"}, {column: "vip"}, {column: "hog"}),
           f"{FAIRSHARE}{kind}CFG[DEFAULT] FSTARGET=50+")
HOG = race({"user": "hog"}, {"user": "vip"}, {"user": "hog"})
TARGETS = f"{FAIRSHARE}FSUSERWEIGHT 100\nUSERCFG[DEFAULT] FSTARGET=50"
TREE = f"{FAIRSHARE}FSTREE[root] MEMBERLIST=user:hog,user:vip"
case("FSTREEWEIGHT 0", HOG, IN_ORDER, TREE)
case("FSTREECAP 1", race({"user": "other"}, {"user": "vip"}, {"user": "hog"}), IN_ORDER, TREE)
case("FSTREE[root] MEMBERLIST=user:hog,user:vip", HOG, OVERTAKES, FAIRSHARE)
BOTH_RAN = [job(0, 1000, 2, user="hog"), *race({"user": "hog"}, {"user": "vip"})[1:], job(0, 1000, 2, user="vip")]
case("FSTREE[vip] SHARES=9", BOTH_RAN, OVERTAKES, TREE)
case("FSTREETIERMULTIPLIER 0.01", HOG, IN_ORDER,
     f"{FAIRSHARE}FSTREE[root] MEMBERLIST=lab\nFSTREE[lab] MEMBERLIST=user:hog,user:vip")
SHORT = race({"run": 100, "limit": 5000}, {"run": 100})
factor("XFACTOR", SHORT)
case("XFMINWCLIMIT 2:00:00", SHORT, IN_ORDER, "XFACTORWEIGHT 1000")
case("QOSCFG[vip] XFWEIGHT=100", race(second={"qos": "vip"}), OVERTAKES)
case("QOSCFG[vip] QTWEIGHT=100", race(second={"qos": "vip"}), OVERTAKES)
VIP, SMALL_BOOST = race(second={"user": "vip"}), "USERWEIGHT 1\nUSERCFG[vip] PRIORITY=5"
case("QUEUETIMEWEIGHT 0", VIP, OVERTAKES, SMALL_BOOST)
case("QUEUETIMECAP 2", VIP, OVERTAKES, SMALL_BOOST)
case("SERVICEWEIGHT 0", VIP, OVERTAKES, SMALL_BOOST)
case("SERVICECAP 2", VIP, OVERTAKES, SMALL_BOOST)
case("CREDWEIGHT 10", VIP, OVERTAKES, SMALL_BOOST)
case("CREDCAP 5", VIP, IN_ORDER, "USERWEIGHT 100\nUSERCFG[vip] PRIORITY=5")
case("USERCFG[vip] PRIORITY=100", VIP, OVERTAKES, "USERWEIGHT 1")
case("FSWEIGHT 0", HOG, IN_ORDER, TARGETS)
case("FSCAP 1", race({"user": "other"}, {"user": "vip"}, {"user": "hog"}), IN_ORDER,
     f"{TARGETS}\nUSERCFG[other] FSTARGET=5")
WIDER = race(second={"procs": 4})
case("RESWEIGHT 0", WIDER, IN_ORDER, "PROCWEIGHT 100")
case("RESCAP 300", WIDER, IN_ORDER, "PROCWEIGHT 100")
factor("PROC", WIDER)
factor("PS", WIDER)
factor("PE", race(second={"tres": "mem=4000M"}))
factor("NODE", race(second={"nodes": 1}))
factor("MEM", race(second={"tres": "mem=100M"}))
factor("SWAP", race(second={"tres": "vmem=100M"}))
factor("DISK", race(second={"tres": "fs/disk=100M"}))
factor("WALLTIME", race(second={"limit": 200}))
for name in ("UPROC", "UJOB"):
    factor(name, [*race(second={"user": "vip"}, blocker={"user": "x"}), job(0, 5000, 1, user="vip")],
           cluster="NodeName=n1 CPUs=5")
for name, attribute in (("TARGETQUEUETIME", "QTTARGET=00:05:00"), ("TARGETXFACTOR", "XFTARGET=2")):
    factor(name, race(second={"qos": "vip"}), f"QOSCFG[vip] {attribute}")
    case(f"QOSCFG[vip] {attribute}", race(second={"qos": "vip"}), OVERTAKES, f"{name}WEIGHT 1")
for line in ("TARGETWEIGHT 0", "TARGETCAP 1"):
    case(line, race(second={"qos": "vip"}), IN_ORDER, "QOSCFG[vip] XFTARGET=2\nTARGETXFACTORWEIGHT 1")
# Jobs 2 and 3 are bypassed by job 4. Job 5 comes later, with a head start that two bypasses outweigh.
BYPASSED = [job(0, 1000, 3), job(1, 100, 4), job(2, 100, 4), job(3, 50, 1), job(600, 100, 4, user="vip")]
HEAD_START = "USERWEIGHT 1\nUSERCFG[vip] PRIORITY=50"
case("BYPASSWEIGHT 100", BYPASSED, {2: 1000, 3: 1100, 5: 1200}, HEAD_START)
case("BYPASSCAP 0.1", BYPASSED, {5: 1000}, f"{HEAD_START}\nBYPASSWEIGHT 100")
case("PRIORITYSOURCE HOST", VIP, IN_ORDER, HEAD_START)
case("PRIORITYSOURCE LANAI", VIP, OVERTAKES, f"{HEAD_START}\nPRIORITYSOURCE HOST")
BOTH_NEGATIVE = "USERWEIGHT 1\nUSERCFG[ann] PRIORITY=-900\nUSERCFG[vip] PRIORITY=-100"
case("ENABLENEGJOBPRIORITY TRUE", VIP, OVERTAKES, BOTH_NEGATIVE)
case("ENABLENEGJOBPRIORITY FALSE", VIP, IN_ORDER, f"{BOTH_NEGATIVE}\nENABLENEGJOBPRIORITY TRUE")
REJECTED = "USERWEIGHT 1\nUSERCFG[ann] PRIORITY=-10"
case("REJECTNEGPRIOJOBS TRUE", [job()], {1: 600}, REJECTED)
case("REJECTNEGPRIOJOBS FALSE", [job()], {1: 0}, f"{REJECTED}\nREJECTNEGPRIOJOBS TRUE")
case("RMPOLLINTERVAL 00:07:00", [job()], {1: 840}, f"{REJECTED}\nREJECTNEGPRIOJOBS TRUE")
# Job 2 is at its user's limit until 1000.
LIMITED = race({"user": "ann"}, {"user": "bob"}, {"user": "ann"})
case("JOBPRIOACCRUALPOLICY ALWAYS", LIMITED, IN_ORDER, "USERCFG[ann] MAXJOB=1")
case("JOBPRIOACCRUALPOLICY QUEUEPOLICY", LIMITED, OVERTAKES, "USERCFG[ann] MAXJOB=1\nJOBPRIOACCRUALPOLICY ALWAYS")
CAPPED = [job(0, 50, 4), job(60, 100, 4), job(70, 3530, 4, user="bob"), job(600, 100, 4, user="cy")]
CAP_UNTIL_AN_HOUR = f"{FAIRSHARE}FSINTERVAL 1:00:00\nFSDEPTH 1\nUSERCFG[ann] FSTARGET=500^"
case("JOBPRIOACCRUALPOLICY FULLPOLICY", CAPPED, {4: 3600, 2: 3700}, CAP_UNTIL_AN_HOUR)
# Job 2 waits 890 seconds, is then at its limit for 200, and so is still ahead of job 3 only if it kept them.
PAUSED = [*race(second={"user": "bob", "procs": 4}, first={"procs": 4}), job(900, 100, 1, queue="side")]
case("JOBPRIOACCRUALPOLICY ACCRUE", PAUSED, IN_ORDER, "USERCFG[ann] MAXJOB=1",
     "NodeName=n1 CPUs=4\nNodeName=n2 CPUs=1\nPartitionName=main Nodes=n1 Default=YES\nPartitionName=side Nodes=n2")

# Fairshare.
case("FSPOLICY DEDICATEDPS", HOG, OVERTAKES, "FSUSERWEIGHT 100\nUSERCFG[DEFAULT] FSTARGET=50")
case("FSPOLICY NONE", HOG, IN_ORDER, TARGETS)
case("FSPOLICY DEDICATEDPS%", HOG, IN_ORDER, f"{TARGETS}\nFSUSERWEIGHT 1")
case("USERCFG[vip] FSTARGET=50", HOG, OVERTAKES, f"{FAIRSHARE}FSUSERWEIGHT 1")
case("USERCFG[hog] FSTARGET=50+", HOG, IN_ORDER, f"{FAIRSHARE}FSUSERWEIGHT 1\nUSERCFG[hog] FSTARGET=50")
case("USERCFG[vip] FSTARGET=50-", HOG, IN_ORDER, f"{FAIRSHARE}FSUSERWEIGHT 1\nUSERCFG[vip] FSTARGET=50")
case("USERCFG[ann] FSCAP=500^", CAPPED, {2: 3600 + 100},
     f"{FAIRSHARE}FSINTERVAL 1:00:00\nFSDEPTH 1\nJOBPRIOACCRUALPOLICY FULLPOLICY")


def both_ran(hog=None, vip=None):
    return [job(0, 1000, 2, user="hog", **(hog or {})), *HOG[1:], job(0, 1000, 2, user="vip", **(vip or {}))]


case("FSPOLICY DEDICATEDPES", both_ran({"tres": "mem=4000M"}), OVERTAKES, TARGETS)
case("FSPOLICY UTILIZEDPS", both_ran({"cpu": "00:30:00"}, {"cpu": "00:01:00"}), OVERTAKES, TARGETS)
case("FSCHARGE gpu:8", both_ran({"tres": "gres/gpu=1"}), OVERTAKES, TARGETS)
case("FSCHARGE MEM:1", both_ran({"tres": "mem=2G"}), OVERTAKES, TARGETS)
case("FSCHARGE mat:1", both_ran({"tres": "license/mat=2"}), OVERTAKES, TARGETS)
case("QOSCFG[cheap] FSUSAGEFACTOR=0.5", both_ran(vip={"qos": "cheap"}), OVERTAKES, TARGETS)
# The hog's usage is two days old.
LATER = [job(0, 5000, 4, user="hog"), job(2 * DAY, 1000, 4, user="vip"),
         job(2 * DAY + 10, 100, 4, user="vip"), job(2 * DAY + 20, 100, 4, user="hog")]
for line in ("FSDEPTH 2", "FSINTERVAL 1:00:00", "FSDECAY 0.1"):
    case(line, LATER, {4: 2 * DAY + 1000}, TARGETS)

# Backfill. Job 1 leaves room, job 2 reserves the machine, job 3 waits; the rest compete for the gap.


def gap(*candidates, free=3, size=6):
    return [job(0, 1000, size - free), job(1, 100, size), job(2, 100, size),
            *(job(**{"submit": 5, **each}) for each in candidates)]


SIX = "NodeName=n1 CPUs=6 RealMemory=6000"
SMALL_OR_LARGE = gap({"procs": 1, "run": 900}, {"procs": 3, "run": 200})
case("BACKFILLPOLICY NONE", SMALL_OR_LARGE, {4: 1200}, cluster=SIX)
case("BACKFILLPOLICY BESTFIT", SMALL_OR_LARGE, {5: 5, 4: 1200}, cluster=SIX)
case("BACKFILLPOLICY FIRSTFIT", SMALL_OR_LARGE, {4: 5}, "BACKFILLPOLICY BESTFIT", SIX)
BEST = "BACKFILLPOLICY BESTFIT"
case("BACKFILLMETRIC SECONDS", SMALL_OR_LARGE, {4: 5}, BEST, SIX)
case("BACKFILLMETRIC PROCS", SMALL_OR_LARGE, {5: 5}, f"{BEST}\nBACKFILLMETRIC SECONDS", SIX)
case("BACKFILLMETRIC PROCSECONDS", SMALL_OR_LARGE, {4: 5}, BEST, SIX)
HEAVY = gap({"procs": 3, "run": 600}, {"procs": 1, "run": 600, "tres": "mem=5000M"})
case("BACKFILLMETRIC PE", HEAVY, {5: 5}, BEST, SIX)
case("BACKFILLMETRIC PESECONDS", HEAVY, {5: 5}, BEST, SIX)
case("BACKFILLMETRIC NODES", gap({"procs": 3, "run": 600}, {"procs": 2, "nodes": 2, "run": 600}, free=4), {5: 5}, BEST,
     "NodeName=n[1-2] CPUs=1\nNodeName=n3 CPUs=4 Weight=0")
CASES[-1].jobs[0] |= {"nodes": 1}
PAIR = gap({"procs": 3, "run": 600}, {"procs": 2, "run": 600}, {"procs": 2, "run": 600}, free=4)
case("BACKFILLPOLICY GREEDY", PAIR, {5: 5, 6: 5}, BEST, SIX)
case("BACKFILLMAXSCHEDULES 1", PAIR, {4: 5}, "BACKFILLPOLICY GREEDY", SIX)
LONG_THEN_SHORT = race({"limit": 36000})
case("BACKFILLPOLICY PREDICTIVE", LONG_THEN_SHORT, OVERTAKES)
case("WAITTARGET 900", LONG_THEN_SHORT, IN_ORDER, "BACKFILLPOLICY PREDICTIVE")
case("PREDICTIONWEIGHT 0", LONG_THEN_SHORT, IN_ORDER, "BACKFILLPOLICY PREDICTIVE")
case("BACKFILLDEPTH 1", SMALL_OR_LARGE, {4: 5}, BEST, SIX)
# Processors come free one at a time; job 6 wants two of them, and job 7 one.
TRICKLE = [job(0, 1000, 2), job(0, 100, 1), job(0, 130, 1), job(1, 100, 4), job(2, 100, 4), job(3, 300, 2),
           job(4, 300, 1)]
case("BFCHUNKSIZE 2", TRICKLE, {6: 130}, "BFCHUNKDURATION 00:01:00\nRESERVATIONDEPTH 2")
case("BFCHUNKDURATION 00:01:00", TRICKLE, {6: 130}, "BFCHUNKSIZE 2\nRESERVATIONDEPTH 2")
for each in CASES[-2:]:
    each.jobs = [*TRICKLE[:5], job(2, 100, 4) | {"run": 300, "limit": 300, "procs": 2}, TRICKLE[6]]

# Reservations of jobs. Job 3 is long, and delays job 2 unless that has a reservation.
STARVED = [job(0, 1000, 3), job(1, 100, 4, qos="low"), job(400, 2000, 1)]
case("RESERVATIONPOLICY NEVER", STARVED, {3: 400, 2: 2400})
case("RESERVATIONDEPTH 0", STARVED, {3: 400})
case("RESERVATIONQOSLIST high", STARVED, {3: 400})
case("RESERVATIONDEPTH[mine] 0", STARVED, {3: 400}, "RESERVATIONQOSLIST[mine] low\nRESERVATIONDEPTH[mine] 1")
case("QOSCFG[low] QFLAGS=NORESERVATION", STARVED, {3: 400})
case("QOSCFG[low] QFLAGS=RESERVEALWAYS", STARVED, {2: 1000}, "RESERVATIONDEPTH 0")
case("RESERVATIONTHRESHOLDTYPE QUEUETIME", STARVED, {3: 400}, "RESERVATIONTHRESHOLDVALUE 500")
case("RESERVATIONTHRESHOLDTYPE XFACTOR", STARVED, {3: 400}, "RESERVATIONTHRESHOLDVALUE 5")
case("RESERVATIONTHRESHOLDTYPE BYPASS", STARVED, {3: 400})
case("RESERVATIONTHRESHOLDTYPE NONE", STARVED, {2: 1000}, "RESERVATIONTHRESHOLDTYPE BYPASS")
case("RESERVATIONTHRESHOLDVALUE 300", STARVED, {2: 1000},
     "RESERVATIONTHRESHOLDTYPE QUEUETIME\nRESERVATIONTHRESHOLDVALUE 500")
case("RESERVATIONDEPTH ALL", [job(0, 1000, 3), job(1, 100, 3), job(2, 100, 4), job(3, 2000, 1)], {3: 1100})
case("RESERVATIONPOLICY HIGHEST", VIP, IN_ORDER, HEAD_START)
case("RESERVATIONPOLICY CURRENTHIGHEST", VIP, OVERTAKES, f"{HEAD_START}\nRESERVATIONPOLICY HIGHEST")
case("QOSCFG[low] QFLAGS=NOBF", [job(0, 1000, 3), job(1, 100, 4), job(2, 100, 1, qos="low")], {3: 1100})
case("QOSCFG[vip] QFLAGS=NTR", race(second={"qos": "vip"}), OVERTAKES)
case("QOSCFG[vip] QFLAGS=RUNNOW", [job(), job(qos="vip")], {2: 0, 1: 100}, "USERCFG[ann] MAXJOB=1")
case("PARCFG[p] BACKFILLPOLICY=NONE", SMALL_OR_LARGE, {4: 1200}, "NODECFG[n1] PARTITION=p", SIX)

# Limits. Two jobs fit side by side, unless a limit says no.
PAIRED = {"tres": "mem=100M,gres/gpu=1", "nodes": 1}
TWINS = [job(procs=2, **PAIRED), job(procs=2, **PAIRED)]
APART = "NodeName=n[1-2] CPUs=2 RealMemory=4000 Gres=gpu:2"
# With an idle limit, job 3 cannot pass job 2, though it would fit.
QUEUED = [job(0, 1000, 3, user="root"), job(1, 100, 4, **PAIRED), job(2, 100, 1, **PAIRED)]
MEASURES = {"JOB": (1, 1, 1), "PROC": (3, 4, 1), "NODE": (1, 1, 0), "PE": (3, 4, 1), "PS": (200, 400, 100),
            "WC": ("00:01:40", 100, 50), "MEM": (150, 150, 50), "GRES[gpu]": (1, 1, 0.5)}
PER_JOB = {"PROC": "MAXPROCPERJOB", "NODE": "MAXNODEPERJOB", "PE": "MAXPEPERJOB", "PS": "MAXPSPERJOB",
           "WC": "MAX.WCLIMIT", "MEM": "MAXMEMPERJOB", "GRES[gpu]": "MAXGRESPERJOB[gpu]"}
for measure, (running, idle, one_job) in MEASURES.items():
    case(f"USERCFG[ann] MAX{measure}={running}", TWINS, {1: 0, 2: 100}, cluster=APART)
    case(f"QOSCFG[DEFAULT] OMAX{measure}=-1", TWINS, {1: 0, 2: 0}, f"USERCFG[ann] MAX{measure}={running}", APART)
    case(f"USERCFG[ann] MAXI{measure}={idle}", QUEUED, {3: 1100})
    case(f"QOSCFG[DEFAULT] OMAXI{measure}=-1", QUEUED, {3: 2}, f"USERCFG[ann] MAXI{measure}={idle}")
    if measure in PER_JOB:
        big = [job(procs=2, nodes=2, tres="mem=100M,gres/gpu=2")]
        ceiling = f"CLASSCFG[DEFAULT] {PER_JOB[measure]}={one_job or 1}"
        case(ceiling, big, {1: None}, cluster=APART)
        case(f"QOSCFG[DEFAULT] OMAXJ{measure}=-1", big, {1: 0}, ceiling, APART)
case("USERCFG[ann] MAXLICENSE[mat]=1", [job(tres="license/mat=1")] * 2, {2: 100})
OTHERS = [job(queue="q"), job(queue="q"), job(queue="q", user="bob"), job(queue="q", user="bob")]
case("CLASSCFG[q] MAXPROC[USER]=1", OTHERS, {1: 0, 2: 100, 3: 0, 4: 100})
case("CLASSCFG[q] MAXJOB[USER:bob]=2", OTHERS, {1: 0, 2: 100, 3: 0, 4: 0}, "CLASSCFG[q] MAXJOB[USER]=1")
case("SYSCFG MAXJOB=3", OTHERS, {4: 100})
case("USERCFG[DEFAULT] MAXJOB=1,4", [job()] * 4 + [job(user="bob")], {1: 0, 2: 0, 3: 0, 4: 100, 5: 0})
for flag, limit in {"IGNJOBPERUSER": "USERCFG[ann] MAXJOB=1", "IGNPROCPERUSER": "USERCFG[ann] MAXPROC=2",
                    "IGNNODEPERUSER": "USERCFG[ann] MAXNODE=1", "IGNPSPERUSER": "USERCFG[ann] MAXPS=200",
                    "IGNUSER": "USERCFG[ann] MAXPE=2", "IGNGROUP": "GROUPCFG[staff] MAXJOB=1",
                    "IGNACCOUNT": "USERCFG[ann] ADEF=lab\nACCOUNTCFG[lab] MAXJOB=1",
                    "IGNCLASS": "CLASSCFG[DEFAULT] MAXJOB=1",
                    "IGNSYSTEM": "SYSCFG MAXJOB=1", "IGNALL": "GROUPCFG[staff] MAXPROC=2",
                    "IGNMAXJOB": "GROUPCFG[staff] MAXJOB=1", "IGNSYSMAXPROC": "SYSTEMMAXPROCPERJOB 1",
                    "IGNSYSMAXPS": "SYSTEMMAXPROCSECONDPERJOB 10", "IGNSYSMAXTIME": "SYSTEMMAXJOBWALLTIME 10"}.items():
    case(f"QOSCFG[DEFAULT] QFLAGS={flag}", TWINS, {1: 0, 2: 0}, limit, APART)
case("USERCFG[ann] JOBFLAGS=IGNJOBQUEUEDPERUSER", QUEUED, {3: 2}, "USERCFG[ann] MAXIJOB=1")

# Credentials.
case("USERCFG[vip] QDEF=high", VIP, OVERTAKES, "QOSWEIGHT 1\nQOSCFG[high] PRIORITY=100")
case("USERCFG[ann] QLIST=low", [job(qos="high"), job(qos="low")], {1: None, 2: 0})
case("USERCFG[vip] ADEF=lab", VIP, OVERTAKES, "ACCOUNTWEIGHT 1\nACCOUNTCFG[lab] PRIORITY=100")
case("ACCOUNTCFG[lab] MEMBERULIST=bob", [job(account="Lab"), job(account="lab", user="bob")], {1: None, 2: 0})
case("QOSCFG[high] MEMBERULIST=bob", [job(qos="high"), job(qos="high", user="bob")], {1: None, 2: 0})
case("CLASSCFG[DEFAULT] DEFAULT.WCLIMIT=50", [job(run=100, procs=4, limit="UNLIMITED"), job(procs=4)], {2: 50})
HALVES = "NODECFG[n1] PARTITION=p1\nNODECFG[n2] PARTITION=p2"
case("NODECFG[n1] PARTITION=p1", [job(procs=8)], {1: None}, cluster=TWO)
case("FEATUREPARTITIONHEADER par_", [job(procs=8)], {1: None},
     cluster="NodeName=n1 CPUs=4 Features=par_a\nNodeName=n2 CPUs=4")
case("CLASSCFG[DEFAULT] PARTITION=p2", [job(procs=4)] * 2, {1: "n2", 2: 100}, HALVES, TWO)
case("USERCFG[ann] PLIST=p2", [job(procs=4)] * 2, {1: "n2", 2: 100}, HALVES, TWO)
case("USERCFG[ann] PDEF=p2", [job(procs=4)] * 2, {1: "n2", 2: "n1"}, HALVES, TWO)
case("USERCFG[ann] JOBFLAGS=SPAN", [job(procs=8)], {1: "n[1-2]"}, HALVES, TWO)

# Nodes.
case("NODECFG[n2] FEATURES=fast", [job(features="fast")], {1: "n2"}, cluster=TWO)
case("CLASSCFG[DEFAULT] DEFAULT.FEATURES=fast", [job()], {1: "n2"}, "NODECFG[n2] FEATURES=fast", TWO)
case("NODECFG[n2] GRES=fpga:1", [job(tres="gres/fpga=1")] * 2, {1: "n2", 2: 100}, cluster=TWO)
case("NODECFG[GLOBAL] GRES=mat:1", [job(tres="license/mat=1")] * 2, {2: 100})
case("NODECFG[n1] CFGMEM=1G", [job(tres="mem=1000M")] * 2, {2: 100})
case("NODECFG[n1] CFGSWAP=100", race(second={"tres": "vmem=100M"}), OVERTAKES, "PEWEIGHT 100")
case("NODECFG[n1] CFGDISK=100", race(second={"tres": "fs/disk=100M"}), OVERTAKES, "PEWEIGHT 100")
case("NODECFG[n1] MAXJOB=1", [job()] * 2, {2: 100})
case("NODECFG[n1] MAXPROC=1", [job()] * 2, {2: 100})
case("NODECFG[n1] MAXJOBPERUSER=1", OTHERS, {1: 0, 2: 100, 3: 0, 4: 100})
case("NODECFG[n1] MAXPROC[CLASS:q]=3", OTHERS + [job()], {4: 100, 5: 0})
case("NODECFG[n1] MAXPEPERJOB=1", [job(procs=2, nodes=1)], {1: "n2"}, cluster=TWO)
case("CLASSCFG[q] MAXPROCPERNODE=3", OTHERS + [job()], {4: 100, 5: 0})
case("NODEACCESSPOLICY SINGLEUSER", OTHERS, {2: 0, 3: 100, 4: 100})
case("NODEACCESSPOLICY SINGLEJOB", [job()] * 2, {2: 100})
case("NODEACCESSPOLICY SINGLETASK", [job(procs=2)], {1: "n[1-2]"}, cluster=TWO)
case("NODEACCESSPOLICY SHARED", [job()] * 2, {2: 0}, "NODEACCESSPOLICY SINGLEJOB")
case("QOSCFG[DEFAULT] QFLAGS=DEDICATED", [job()] * 2, {2: 100})
case("ENABLEMULTINODEJOBS FALSE", [job(procs=8)], {1: None}, cluster=TWO)
case("ENABLEMULTINODEJOBS TRUE", [job(procs=8)], {1: 0}, "ENABLEMULTINODEJOBS FALSE", TWO)
LOADED = "NodeName=n1 CPUs=4 CPULoad=3\nNodeName=n2 CPUs=4"
case("NODEALLOCATIONPOLICY CPULOAD", [job()], {1: "n2"}, cluster=LOADED)
case("NODEAVAILABILITYPOLICY COMBINED", [job(procs=2, nodes=1)], {1: "n2"}, cluster=LOADED)
case("NODEAVAILABILITYPOLICY DEDICATED:PROC", [job(procs=2, nodes=1)], {1: "n1"}, "NODEAVAILABILITYPOLICY COMBINED",
     LOADED)
case("NODEMAXLOAD 2.5", [job()], {1: "n2"}, cluster=LOADED)
case("NODELOADPOLICY ADJUSTPROCS", [job(procs=2, nodes=1)], {1: "n2"}, "NODEMAXLOAD 4", LOADED)
case("NODELOADPOLICY ADJUSTSTATE", [job(procs=2, nodes=1)], {1: "n1"}, "NODEMAXLOAD 4\nNODELOADPOLICY ADJUSTPROCS",
     LOADED)
case("NODEALLOCATIONPOLICY LASTAVAILABLE", [job()], {1: "n4"}, cluster=FOUR)
WEIGHTED = "NodeName=n1 CPUs=4 Weight=9\nNodeName=n2 CPUs=4"
case("NODEALLOCATIONPOLICY FIRSTAVAILABLE", [job()], {1: "n1"}, cluster=WEIGHTED)
case("NODEALLOCATIONPOLICY PACK", [job()], {1: "n2"}, "NODEALLOCATIONPOLICY FIRSTAVAILABLE", WEIGHTED)
case("NODEALLOCATIONPOLICY MINRESOURCE", [job()], {1: "n2"}, "NODECFG[n2] CFGMEM=100", FOUR)
case("NODEALLOCATIONPOLICY PRIORITY", [job()], {1: "n3"}, "NODECFG[n3] PRIORITY=5", FOUR)
case("NODECFG[DEFAULT] PRIORITYF='APROCS - 10 * JOBCOUNT'", [job()] * 2, {1: "n1", 2: "n2"},
     "NODEALLOCATIONPOLICY PRIORITY", TWO)
case("NODEALLOCATIONPOLICY FASTEST", [job()], {1: "n3"}, "NODECFG[n3] SPEED=2", FOUR)
case("NODECFG[n3] SPEED=2", [job()], {1: "n3"}, "NODEALLOCATIONPOLICY FASTEST", FOUR)
case("NODECFG[n3] PROCSPEED=3000", [job()], {1: "n3"}, "NODEALLOCATIONPOLICY FASTEST", FOUR)
case("FEATUREPROCSPEEDHEADER mhz", [job()], {1: "n3"}, "NODEALLOCATIONPOLICY FASTEST\nNODECFG[n3] FEATURES=mhz3000",
     FOUR)
case("NODEALLOCATIONPOLICY MAXBALANCE", [job(procs=2)], {1: "n[2,4]"}, "NODECFG[n1] SPEED=3\nNODECFG[n3] SPEED=2", FOUR)
case("NODEALLOCATIONPOLICY CONTIGUOUS", [job(features="mid"), job(procs=2)], {2: "n[3-4]"}, "NODECFG[n2] FEATURES=mid",
     FOUR)
FIVE = "NodeName=n[1-5] CPUs=1 RealMemory=4000"
SETS = "NODECFG[n[1,3,5]] FEATURES=odd PROCSPEED=1000\nNODECFG[n[2,4]] FEATURES=even PROCSPEED=2000 CFGMEM=8000\n"
ONE_OF = f"{SETS}NODESETPOLICY ONEOF\n"
case("NODESETPOLICY ONEOF", [job(procs=2)], {1: "n[1,3]"}, SETS, FIVE)
case("NODESETPOLICY NONE", [job(procs=2)], {1: "n[1-2]"}, ONE_OF, FIVE)
case("NODESETPOLICY FIRSTOF", [job(procs=2)], {1: "n[1,3]"}, f"{ONE_OF}NODESETPRIORITYTYPE BESTFIT", FIVE)
case("NODESETPOLICY ANYOF", [job(procs=2)], {1: "n[2,4]"}, f"{SETS}NODESETLIST even", FIVE)
case("NODESETLIST even", [job(procs=2)], {1: "n[2,4]"}, ONE_OF, FIVE)
case("NODESETDELAY 1:00:00", [job(procs=2), job(procs=3)], {2: 100}, ONE_OF, FIVE)
case("NODESETPRIORITYTYPE BESTFIT", [job(procs=2)], {1: "n[2,4]"}, ONE_OF, FIVE)
case("NODESETPRIORITYTYPE BESTRESOURCE", [job(procs=2)], {1: "n[2,4]"}, ONE_OF, FIVE)
case("NODESETPRIORITYTYPE WORSTFIT", [job(procs=2)], {1: "n[1,3]"}, f"{ONE_OF}NODESETLIST even odd", FIVE)
case("NODESETPRIORITYTYPE MINLOSS", [job(procs=2)], {1: "n[2,4]"},
     f"{ONE_OF}NODECFG[n5] SPEED=2\nNODESETPRIORITYTYPE WORSTFIT", FIVE)
case("NODESETATTRIBUTE MEMORY", [job(procs=2)], {1: "n[2,4]"}, f"{ONE_OF}NODESETLIST 8000", FIVE)
case("NODESETATTRIBUTE PROCSPEED", [job(procs=2)], {1: "n[2,4]"}, f"{ONE_OF}NODESETLIST 2000", FIVE)
case("NODESETATTRIBUTE FEATURE", [job(procs=2)], {1: "n[2,4]"}, f"{ONE_OF}NODESETLIST even\nNODESETATTRIBUTE MEMORY",
     FIVE)
case("NODESETTOLERANCE 1", [job(procs=5)], {1: 0}, f"{ONE_OF}NODESETATTRIBUTE PROCSPEED\nNODESETDELAY 1", FIVE)

# Standing reservations. Time 0 is midnight on a Monday.
MORNING = "SRCFG[r] HOSTLIST=ALL STARTTIME=00:00 ENDTIME=06:00\n"
ALWAYS = "SRCFG[r] PERIOD=INFINITY "
case("SRCFG[r] HOSTLIST=n1", [job()], {1: "n2"}, ALWAYS, TWO)
case("SRCFG[r] STARTTIME=01:00", [job()], {1: 0}, MORNING)
case("SRCFG[r] ENDTIME=02:30", [job()], {1: 9000}, MORNING)
case("SRCFG[r] STARTTIME=22:00 ENDTIME=03:00", [job()], {1: 3 * HOUR}, MORNING)
for number, day in enumerate(["MON", "TUE", "WED", "THU", "FRI", "SAT", "SUN"]):
    case(f"SRCFG[r] DAYS={day}", [job(n * DAY) for n in range(7)],
         {n + 1: n * DAY + 6 * HOUR * (n == number) for n in range(7)}, MORNING)
case("SRCFG[r] DAYS=ALL", [job()], {1: 6 * HOUR}, f"{MORNING}SRCFG[r] DAYS=TUE")
case("SRCFG[r] PERIOD=WEEK", [job()], {1: 0}, MORNING)
case("SRCFG[r] PERIOD=DAY", [job()], {1: 6 * HOUR}, f"{MORNING}SRCFG[r] PERIOD=WEEK")
case("SRCFG[r] PERIOD=INFINITY", [job()], {1: None}, MORNING)
case("SRCFG[r] WSTARTTIME=1:02:00:00", [job()], {1: 0}, "SRCFG[r] HOSTLIST=ALL PERIOD=WEEK WENDTIME=2:00:00:00")
case("SRCFG[r] WENDTIME=2:00:00:00", [job()], {1: DAY}, "SRCFG[r] HOSTLIST=ALL PERIOD=WEEK WENDTIME=1:01:00:00")
case("SRCFG[r] DEPTH=4", [job(run=3 * DAY + 100)], {1: 3 * DAY + 6 * HOUR}, f"{MORNING}SRCFG[r] DAYS=THU")
case("SRCFG[r] NODEFEATURES=fast", [job()], {1: "n2"}, f"{ALWAYS}\nNODECFG[n1] FEATURES=fast", TWO)
case("SRCFG[r] PARTITION=p1", [job()], {1: "n2"}, f"{ALWAYS}\n{HALVES}", TWO)
case("SRCFG[r] TASKCOUNT=3", [job()] * 2, {1: "n1", 2: 100}, ALWAYS, FOUR)
case("SRCFG[r] RESOURCES=PROCS:3", [job()] * 2, {1: 0, 2: 100}, f"{ALWAYS}HOSTLIST=n1")
case("SRCFG[r] TPN=3", [job()] * 2, {1: 0, 2: 100}, f"{ALWAYS}HOSTLIST=n1 RESOURCES=PROCS:1")
TWO_RESERVATIONS = f"{ALWAYS}HOSTLIST=n1\nSRCFG[s] PERIOD=INFINITY HOSTLIST=ALL USERLIST=ann\n"
for line in ("ACCESS=DEDICATED", "FLAGS=DEDICATEDRESOURCE"):
    case(f"SRCFG[r] {line}", [job(user="bob")], {1: "n1"}, f"{TWO_RESERVATIONS}SRCFG[r] USERLIST=bob", TWO)
case("SRCFG[r] ACCESS=SHARED", [job(user="bob")], {1: None},
     f"{TWO_RESERVATIONS}SRCFG[r] USERLIST=bob ACCESS=DEDICATED", TWO)
case("SRCFG[r] FLAGS=DEDICATEDNODE", [job(procs=3)], {1: 0},
     f"{ALWAYS}HOSTLIST=n1 RESOURCES=PROCS:1\nSRCFG[s] PERIOD=INFINITY HOSTLIST=n1 RESOURCES=PROCS:1")
for attribute, column in {"USERLIST": "user", "GROUPLIST": "group", "ACCOUNTLIST": "account", "CLASSLIST": "queue",
                          "QOSLIST": "qos"}.items():
    case(f"SRCFG[r] {attribute}=in", [job(**{column: "in"}), job()], {1: 0, 2: 6 * HOUR}, MORNING)
case("SRCFG[r] USERLIST=!ann", [job(user="bob"), job()], {1: 0, 2: 6 * HOUR}, MORNING)
case("SRCFG[r] GROUPLIST=in*", [job(group="in"), job()], {1: 0, 2: 6 * HOUR}, f"{MORNING}SRCFG[r] USERLIST=ann")
case("SRCFG[r] USERLIST=ann", [job()], {1: "n2"}, f"{ALWAYS}HOSTLIST=n2", TWO)
case("SRCFG[r] GROUPLIST=staff-", [job(procs=4)] * 2, {1: "n2", 2: "n1"}, f"{ALWAYS}HOSTLIST=n1", TWO)
case("SRCFG[r] JOBATTRLIST=PREEMPTEE", [job(qos="low"), job()], {1: 0, 2: 6 * HOUR},
     f"{MORNING}QOSCFG[low] QFLAGS=PREEMPTEE")
case("SRCFG[r] MAXTIME=00:10:00", [job(run=600), job(run=HOUR)], {1: 0, 2: 6 * HOUR - 600}, MORNING)
case("SRCFG[r] PROCLIMIT=2", [job(procs=2), job(procs=3)], {1: 0, 2: 6 * HOUR}, MORNING)
case("SRCFG[r] TASKLIMIT>=3", [job(procs=3), job(procs=1)], {1: 0, 2: 6 * HOUR}, MORNING)
case("SRCFG[r] FLAGS=BYNAME", [job(comment="advres:r"), job()], {1: 0, 2: 6 * HOUR}, f"{MORNING}SRCFG[r] USERLIST=ann")
case("SRCFG[r] FLAGS=SINGLEUSE", [job(), job(user="bob")], {1: 0, 2: 100}, f"{MORNING}SRCFG[r] USERLIST=ann")
case("SRCFG[r] RSVPROFILE=lab", [job()], {1: 0}, f"{MORNING}RSVPROFILE[lab] USERLIST=ann")
case("QOSCFG[DEFAULT] QFLAGS=USERESERVED:r", [job()], {1: HOUR}, f"{MORNING}SRCFG[r] STARTTIME=01:00 USERLIST=ann")

# Every start fails for the first 100 seconds.
FAULT = ["--fail-starts", "0-100"]
case("DEFERTIME 00:10:00", [job()], {1: 600}, options=FAULT)
case("DEFERSTARTCOUNT 10", [job()], {1: 127}, options=FAULT)
case("DEFERCOUNT 1", [job()], {1: None}, "DEFERTIME 30", options=FAULT)

# Eviction. Job 1 holds the machine from 0 to 1000, unless it is evicted for job 2, which comes at 100.


def contest(first=None, second=None):
    return [job(0, 1000, 4, **(first or {})), job(**{"submit": 100, "procs": 4, "user": "vip", **(second or {})})]


AT_ONCE, NOT_AT_ALL = {2: 100, 1: 200}, {2: 1000}
SETS = "JOBSET[vip] USER=vip\nJOBSET[rest] USER=!vip\nJOBSET[none] USER=nobody\n"
RULE = f"{SETS}PREEMPTCFG[r] PREEMPTOR=vip PREEMPTEE=!vip\n"
FLAGGED = "USERWEIGHT 1\nUSERCFG[vip] PRIORITY=1000 QDEF=hi\nUSERCFG[ann] QDEF=lo\n"
for attribute, column in {**CREDENTIALS, "SUBMITHOST": "host", "WCKEY": "wckey", "COMMENT": "comment",
                          "JOBNAME": "name"}.items():
    case(f"JOBSET[in] {attribute}=x*", contest(second={column: "x1"}), AT_ONCE,
         "JOBSET[in]\nPREEMPTCFG[r] PREEMPTOR=in PREEMPTEE=!in")
case("PREEMPTCFG[r] PREEMPTOR=vip", contest(), AT_ONCE, f"{SETS}PREEMPTCFG[r] PREEMPTOR=none PREEMPTEE=rest")
case("PREEMPTCFG[r] PREEMPTEE=rest", contest(), AT_ONCE, f"{SETS}PREEMPTCFG[r] PREEMPTOR=vip PREEMPTEE=none")
case("PREEMPTION OFF", contest(), NOT_AT_ALL, RULE)
case("PREEMPTION LOG", contest(), NOT_AT_ALL, RULE)
case("PREEMPTION ON", contest(), AT_ONCE, f"{RULE}PREEMPTION OFF")
case("MAXPREEMPTPERMINUTE 1", [job(0, 1000, 2)] * 2 + [job(100, procs=2, user="vip")] * 2, {3: 100, 4: 160}, RULE)
case("MAXPREEMPTPERMINUTE 10000000000", [job(0, 1000, 2)] * 2 + [job(100, procs=2, user="vip")] * 2,
     {3: 100, 4: 100}, RULE + "\nMAXPREEMPTPERMINUTE 1\n")
for line in ("PREEMPTPOLICY ", "PREEMPTCFG[r] MODE="):
    case(f"{line}REQUEUE", contest({"flags": "NoSuspend"}), AT_ONCE, f"{RULE}{line}SUSPEND")
    case(f"{line}SUSPEND", contest({"flags": "NoRequeue"}), AT_ONCE, RULE)
    case(f"{line}CANCEL", contest(), {2: 100, 1: 0}, RULE)
case("GRACETIME 30", contest(), {2: 130}, RULE)
case("PREEMPTCFG[r] MINRUNTIME=300", contest(), {2: 300}, RULE)
case("MINADMINSTIME 500", contest(), {1: 600}, f"{RULE}PREEMPTPOLICY SUSPEND")
AGAIN = [*contest(), job(500, procs=4, user="vip")]
case("JOBMAXPREEMPTCOUNT 1", AGAIN, {3: 1200}, RULE)
case("PREEMPTCFG[r] MAXPERJOB=1", AGAIN, {3: 1200}, RULE)
case("PREEMPTCFG[r] PROTECTTIME=50", [*contest(), job(110, procs=4, user="boss")], {3: 150},
     f"{RULE}JOBSET[boss] USER=boss\nPREEMPTCFG[s] PREEMPTOR=boss PREEMPTEE=vip")
case("QOSCFG[DEFAULT] PREEMPTMINTIME=300", contest(), {2: 300}, RULE)
case("QOSCFG[DEFAULT] PREEMPTMAXTIME=50", contest(), NOT_AT_ALL, RULE)
case("NODECFG[n1] RETIREMENTTIME=300", contest(), {2: 300}, RULE)
case("PREEMPTCFG[r] NODES=n1", [job(0, 1000, 4), *contest()], {3: "n1"}, RULE, TWO)
case("PREEMPTCFG[r] RESOURCE=license:mat", contest(), NOT_AT_ALL, RULE)
case("NODECFG[n2] RANK=vip:5", [job(user="vip")], {1: "n2"}, SETS, TWO)
for word, expected, base in (("TRUE", AT_ONCE, "FALSE"), ("FALSE", NOT_AT_ALL, "TRUE")):
    case(f"NODECFG[n1] RANKPREEMPT={word}", contest(), expected, f"{SETS}NODECFG[n1] RANK=vip:5 RANKPREEMPT={base}")
case("QOSCFG[hi] QFLAGS=PREEMPTOR", contest(), AT_ONCE, f"{FLAGGED}QOSCFG[lo] QFLAGS=PREEMPTEE")
case("QOSCFG[lo] QFLAGS=PREEMPTEE", contest(), AT_ONCE, f"{FLAGGED}QOSCFG[hi] QFLAGS=PREEMPTOR")
case("USERCFG[ann] PRIORITY=5000", contest(), NOT_AT_ALL,
     f"{FLAGGED}QOSCFG[hi] QFLAGS=PREEMPTOR\nQOSCFG[lo] QFLAGS=PREEMPTEE")
case("QOSCFG[lo] QFLAGS=PREEMPTSPV", [job(0, 1000, 2)] * 2 + [job(100, 2000, 2, user="vip")] * 2, {3: 100, 4: 1000},
     f"{FLAGGED}QOSCFG[hi] QFLAGS=PREEMPTOR\nUSERCFG[ann] MAXJOB=1,2")
OWNED = f"{SETS}{ALWAYS}HOSTLIST=n1 USERLIST=ALL\nUSERCFG[ann] JOBFLAGS=PREEMPTEE\nSRCFG[r] "
case("SRCFG[r] FLAGS=OWNERPREEMPT", contest(), AT_ONCE, f"{OWNED}OWNER=USER:vip")
case("SRCFG[r] OWNER=JOBSET:vip", contest(), AT_ONCE, f"{OWNED}FLAGS=OWNERPREEMPT")
case("SRCFG[r] JOBSETLIST=vip", [job(user="vip"), job()], {1: 0, 2: 6 * HOUR}, SETS + MORNING)
OPTIMISTIC = [job(0, 1000, 3), job(1, procs=4), job(2, 5000), job(2, 2000)]
case("BACKFILLPOLICY PREEMPT", OPTIMISTIC, {2: 1000, 3: 1100, 4: 1100}, "RESERVATIONPOLICY NEVER")
for word, first, base in (("DURATION", 4, "RANDOM"), ("RANDOM", 3, "DURATION")):
    case(f"BFPRIORITYPOLICY {word}", OPTIMISTIC, {first: 2},
         f"BACKFILLPOLICY PREEMPT\nPREEMPTION OFF\nBFPRIORITYPOLICY {base}")

# Quotas and licences.
PAIR = [job(procs=2, account="a", tres="gres/gpu=1,license/mat=1")] * 2
case("QUOTACFG[a] QUOTA=2", PAIR, {2: 100})
case("QUOTACFG[a] JOBS=rest", [job(procs=2)] * 2, {2: 100}, f"{SETS}QUOTACFG[a] QUOTA=50%")
for resource in ("gres:gpu", "license:mat"):
    case(f"QUOTACFG[a] RESOURCE={resource}", PAIR, {1: 0, 2: 100}, "QUOTACFG[a] QUOTA=1")
case("QUOTACFG[a] RESOURCE=nodes", PAIR, {1: 0, 2: 0}, "QUOTACFG[a] QUOTA=1")
case("QUOTACFG[a] NODES=n1", [job(procs=2, account="a")] * 2, {1: "n1", 2: "n2"}, "QUOTACFG[a] QUOTA=2", TWO)
case("QUOTACFG[a] PARTITION=p1", [job(procs=2, account="a")] * 2, {1: "n1", 2: "n2"}, f"{HALVES}\nQUOTACFG[a] QUOTA=2",
     TWO)
for word, start, base in (("TRUE", 0, "FALSE"), ("FALSE", 100, "TRUE")):
    case(f"QUOTACFG[a] SURPLUS={word}", PAIR, {2: start}, f"QUOTACFG[a] QUOTA=2 SURPLUS={base}")
for word, expected, base in (("TRUE", AT_ONCE, "FALSE"), ("FALSE", NOT_AT_ALL, "TRUE")):
    case(f"QUOTACFG[a] RECLAIM={word}", contest(second={"account": "a"}), expected,
         f"QUOTACFG[a] QUOTA=4 RECLAIM={base}")
case("LICENSECFG[mat] COUNT=1", PAIR, {2: 100})

# These have no place in a simulation, and name the test that shows them.
SHOWN_ELSEWHERE = {
    "SERVERMODE": "tests/live/test_policy_file.py", "ADMIN1": "tests/live/test_access.py",
    "ADMIN2": "tests/live/test_access.py", "ADMIN3": "tests/live/test_access.py",
    **dict.fromkeys(["USERS", "GROUPS", "SERVICES", "SERVERPORT"], "tests/live/test_access.py"),
    "JOBMAXOVERRUN": "tests/live/test_policies.py", "TIMEFLEX": "tests/live/test_reservations.py",
    "SPACEFLEX": "tests/live/test_reservations.py", "PREEMPTSIGNAL": "tests/live/test_eviction.py",
    **dict.fromkeys(["SERVER", "FEATURE", "LMUTIL", "MARGIN", "RESOURCETYPE", "CLUSTERQUERYURL", "TOOLSDIR",
                     "LICENSEPOLLINTERVAL", "LICENSETIMEOUT"], "tests/live/test_licences.py"),
    **dict.fromkeys(["TYPE", "HOST", "PORT", "EPORT", "TIMEOUT", "SERVERHOST", "LOGFILE", "LOGDIR", "LOGLEVEL",
                     "LOGFILEMAXSIZE", "LOGFILEROLLDEPTH", "JOBNODEMATCHPOLICY", "RESOURCELIMITPOLICY"],
                    "tests/offline/test_torque_replies.py"),
}
