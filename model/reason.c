/* SPDX-License-Identifier: GPL-2.0-or-later */

#include "model/reason.h"

const char *reason_word(enum reason_code code)
{
    static const char *const words[N_REASONS] = {
        [REASON_NONE] = "None",
        [REASON_RESOURCES] = "Resources",
        [REASON_PRIORITY] = "Priority",
        [REASON_LICENCE] = "Licenses",
        [REASON_RESERVED] = "Reservation",
        [REASON_NODE_RULE] = "NodePolicy",
        [REASON_PUT_OFF] = "SearchPutOff",
        [REASON_EVICTING] = "Preempting",
        [REASON_ONLY_TRYING] = "WouldStart",
        [REASON_LICENCE_UNKNOWN] = "LicenseUnknown",
        [REASON_QUOTA] = "Quota",
        [REASON_MAY_NOT_BORROW] = "MayNotBorrow",
        [REASON_NODES_DOWN] = "NodesDown",
        [REASON_HOST] = "Host",
        [REASON_HOLD] = "Hold",
        [REASON_DEFERRED] = "Deferred",
        [REASON_REFUSED] = "StartRefused",
        [REASON_PAUSED] = "Paused",
        [REASON_NO_POLICY] = "NoPolicy",
        [REASON_LIMIT] = "Limit",
        [REASON_IDLE_LIMIT] = "IdleLimit",
        [REASON_JOB_LIMIT] = "JobLimit",
        [REASON_FAIRSHARE_CAP] = "FairshareCap",
        [REASON_NEGATIVE_PRIORITY] = "NegativePriority",
        [REASON_QOS_DENIED] = "QosDenied",
        [REASON_NOT_A_MEMBER] = "NotAMember",
        [REASON_NO_PARTITION] = "NoPartition",
        [REASON_NO_RESERVATION] = "NoReservation",
        [REASON_TOO_LONG] = "TooLong",
        [REASON_TOO_BIG] = "NeverFits",
    };
    return words[code];
}

static void name_limit(GString *text, const struct reason *reason)
{
    const struct setting *setting = reason->setting;
    g_string_append_printf(text, "%s%s", reason->soft ? "the soft limit " : "", setting->keyword);
    if (setting->resource)
        g_string_append_printf(text, "[%s]", setting->resource);
    g_string_append_printf(text, " of %.10g", reason->limit);
    if (setting->per != SCOPE_GLOBAL)
        g_string_append_printf(text, " per %s", scope_noun(setting->per));
    if (reason->scope == SCOPE_SYSTEM)
        g_string_append(text, " for the whole system");
    else
        g_string_append_printf(text, " for %s %s", scope_noun(reason->scope), reason->name);
}

static void describe_limit(GString *text, const struct reason *reason)
{
    const struct setting *setting = reason->setting;
    name_limit(text, reason);
    if (reason->code == REASON_JOB_LIMIT) {
        g_string_append_printf(text, " is less than the %.10g that it asks for", reason->need);
        return;
    }
    g_string_append_printf(text, " is in its way: %.10g %s and it needs %.10g more", reason->have,
                           reason->code == REASON_LIMIT ? "in use" : "waiting ahead of it",
                           reason->need);
    if (reason->scope != SCOPE_CLASS && setting->per != SCOPE_CLASS)
        g_string_append(text, ", counting all classes");
}

static void describe_idle(GString *text, const struct reason *reason)
{
    switch (reason->code) {
    case REASON_RESOURCES:
        if (reason->have < reason->need)
            g_string_append_printf(
                text, "it needs %.10g processors, and %.10g are free on the nodes that it can use",
                reason->need, reason->have);
        else
            g_string_append_printf(text,
                                   "%.10g processors are free on the nodes that it can use, but "
                                   "not with the layout, memory or devices that it needs",
                                   reason->have);
        if (reason->behind)
            g_string_append(text, "; jobs of higher priority wait for them too");
        break;
    case REASON_PRIORITY:
        g_string_append_printf(
            text, "the free nodes that it would fit on%s are kept for jobs of higher priority",
            reason->need ? ", or its licences," : "");
        break;
    case REASON_LICENCE:
        g_string_append_printf(
            text, "it needs %.10g of licence %s, and %.10g are free for as long as it runs",
            reason->need, reason->name, reason->have);
        break;
    case REASON_RESERVED:
        g_string_append_printf(text, "reservation %s leaves it no room on the free nodes",
                               reason->name);
        break;
    case REASON_EVICTING:
        g_string_append_printf(text,
                               "its resources are held for it until %.0f evicted %s left them",
                               reason->need, reason->need == 1 ? "job has" : "jobs have");
        break;
    case REASON_PUT_OFF:
        g_string_append(text,
                        "long searches for jobs ahead of it have used up this cycle's budget");
        break;
    case REASON_ONLY_TRYING:
        g_string_append(text, "Lanai would start it now, but is in TEST mode");
        break;
    case REASON_NODE_RULE:
        g_string_append(
            text, "the free nodes are closed to it by their load or by a limit on sharing them");
        break;
    default:
        g_string_append(text, "nothing keeps it waiting");
    }
}

static void describe_blocked(GString *text, const struct reason *reason, seconds_t now)
{
    switch (reason->code) {
    case REASON_NODES_DOWN:
        g_string_append(text, "nodes that it needs are down or drained");
        break;
    case REASON_HOST:
        g_string_append_printf(text, "the resource manager keeps it waiting: %s", reason->name);
        break;
    case REASON_HOLD:
        g_string_append_printf(text, "it has a %s hold, which releasehold lifts", reason->name);
        break;
    case REASON_DEFERRED:
    case REASON_REFUSED:
        g_string_append_printf(text, "its start failed (%s); it is %s in %s", reason->name,
                               reason->code == REASON_DEFERRED ? "deferred, and returns"
                                                               : "tried again",
                               duration_text(MAX((seconds_t)reason->have - now, 0)).text);
        break;
    case REASON_PAUSED:
        g_string_append_printf(text, "user %s has paused scheduling, which schedctl -r resumes",
                               reason->name);
        break;
    case REASON_NO_POLICY:
        g_string_append_printf(text, "no job starts until this is mended: %s", reason->name);
        break;
    case REASON_FAIRSHARE_CAP:
        g_string_append_printf(
            text, "%s %s has a fairshare cap of %s, and its usage is %.2f%s, or %.2f with this job",
            scope_noun(reason->scope), reason->name, reason->setting->text, reason->have,
            reason->setting->mark == '%' ? "%" : "", reason->need);
        break;
    case REASON_LICENCE_UNKNOWN:
        g_string_append(text, reason->name);
        break;
    case REASON_QUOTA:
    case REASON_MAY_NOT_BORROW:
        g_string_append_printf(text,
                               reason->code == REASON_QUOTA
                                   ? "quota group %s takes no surplus: it has %.6g, of which %.6g "
                                     "are in use, and the job needs %.6g"
                                   : "it cannot be evicted, and so may not borrow: quota group %s "
                                     "has %.6g, of which such jobs hold %.6g, and it needs %.6g",
                               reason->name ? reason->name : "(other)", reason->limit, reason->have,
                               reason->need);
        break;
    case REASON_NEGATIVE_PRIORITY:
        g_string_append_printf(
            text, "its priority of %.2f is negative, and REJECTNEGPRIOJOBS is set", reason->have);
        break;
    case REASON_QOS_DENIED:
        g_string_append_printf(text, "it asks for QOS %s, which no QLIST allows it", reason->name);
        break;
    case REASON_NOT_A_MEMBER:
        g_string_append_printf(text, "its user is not in the MEMBERULIST of %s %s",
                               scope_noun(reason->scope), reason->name);
        break;
    case REASON_NO_PARTITION:
        g_string_append(text, "no partition that it may use has nodes for it");
        break;
    case REASON_NO_RESERVATION:
        g_string_append_printf(text,
                               "it runs only inside %s%s, and none has room for it and admits it",
                               reason->name ? "a reservation named " : "a reservation",
                               reason->name ? reason->name : "");
        break;
    case REASON_TOO_LONG:
        g_string_append_printf(text, "class %s takes no job longer than %s", reason->name,
                               duration_text((seconds_t)reason->limit).text);
        break;
    case REASON_TOO_BIG:
        if (reason->name)
            g_string_append_printf(text, "it needs more of licence %s than the cluster has",
                                   reason->name);
        else
            g_string_append(
                text,
                "it needs more than the nodes that it may use have, even when they are empty");
        break;
    default:
        describe_limit(text, reason);
    }
}

static void append_line(GString *text, const struct setting *setting)
{
    if (setting && setting->source.file)
        g_string_append_printf(text, " (%s:%d)", setting->source.file, setting->source.line);
}

static void describe_obstacle(GString *text, const struct reason *reason)
{
    static const char *const words[] = {
        [OBSTACLE_TOO_SOON] = "a job in its way has not yet run for its",
        [OBSTACLE_EXEMPT] = "a job in its way is within Slurm's PreemptExemptTime",
        [OBSTACLE_PROTECTED] = "a job in its way is within its PROTECTTIME",
        [OBSTACLE_RANK] = "a node prefers the job that it runs, by",
        [OBSTACLE_IMMUNE] = "a job in its way may no longer be evicted",
        [OBSTACLE_MODE] = "a job in its way can take no mode of",
        [OBSTACLE_SPENT] = "it has evicted, or been evicted, once already",
        [OBSTACLE_RATE] = "this minute's evictions have reached",
        [OBSTACLE_ONLY_LOGGED] = "its evictions are only logged until PREEMPTION ON is written"};
    const struct setting *line = reason->obstacle_line;
    g_string_append_printf(text, "; it evicts nobody, as %s", words[reason->obstacle]);
    if (line && reason->obstacle != OBSTACLE_ONLY_LOGGED)
        g_string_append_printf(text, "%s %s=%s", reason->obstacle == OBSTACLE_IMMUNE ? ", by" : "",
                               line->keyword, line->text);
    append_line(text, line);
}

/* Returns false if the reason has nothing to hide. */
static bool describe_privately(GString *text, const struct reason *reason)
{
    switch (reason->code) {
    case REASON_LIMIT:
    case REASON_IDLE_LIMIT:
        name_limit(text, reason);
        g_string_append(text, " is in its way");
        return true;
    case REASON_FAIRSHARE_CAP:
        g_string_append_printf(text, "it would take %s %s past its fairshare cap of %s",
                               scope_noun(reason->scope), reason->name, reason->setting->text);
        return true;
    case REASON_QUOTA:
    case REASON_MAY_NOT_BORROW:
        g_string_append_printf(text, "quota group %s has too little left for it",
                               reason->name ? reason->name : "(other)");
        return true;
    default:
        return false;
    }
}

static void describe(GString *text, const struct reason *reason, seconds_t now)
{
    if (reason->is_private && describe_privately(text, reason))
        return;
    if (reason_blocks(reason))
        describe_blocked(text, reason, now);
    else
        describe_idle(text, reason);
}

bool reason_is_users_own(const struct reason *reason)
{
    return reason->code >= REASON_LIMIT && reason->code <= REASON_FAIRSHARE_CAP
           && (reason->scope == SCOPE_USER || reason->setting->per == SCOPE_USER);
}

char *reason_sentence(const struct reason *reason, seconds_t now)
{
    GString *text = g_string_new(nullptr);
    describe(text, reason, now);
    append_line(text, reason->setting);
    if (reason->obstacle)
        describe_obstacle(text, reason);
    return g_string_free(text, false);
}
