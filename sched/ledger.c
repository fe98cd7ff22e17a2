/* SPDX-License-Identifier: GPL-2.0-or-later */

#include "sched/ledger.h"

#include <math.h>
#include <string.h>

static void free_account(void *data)
{
    struct usage_account *account = data;
    g_free(account->name);
    g_free(account->windows);
    g_free(account);
}

struct ledger *ledger_create(seconds_t interval, int depth, double decay, seconds_t now)
{
    struct ledger *ledger = g_new(struct ledger, 1);
    *ledger = (struct ledger){interval, depth, decay, now - now % interval,
                              g_ptr_array_new_with_free_func(free_account)};
    for (int scope = 0; scope < N_CREDENTIALS; scope++)
        ledger->by_name[scope] = g_hash_table_new(g_str_hash, g_str_equal);
    ledger->total = ledger_account(ledger, SCOPE_SYSTEM, DEFAULT_NAME);
    return ledger;
}

struct ledger *ledger_copy(const struct ledger *ledger)
{
    struct ledger *copy =
        ledger_create(ledger->interval, ledger->depth, ledger->decay, ledger->window_start);
    POINTERS_FOREACH (ledger->accounts, const struct usage_account, account) {
        struct usage_account *twin = ledger_account(copy, account->scope, account->name);
        memcpy(twin->windows, account->windows, ledger->depth * sizeof(double));
        twin->earlier = account->earlier;
    }
    return copy;
}

void ledger_destroy(struct ledger *ledger)
{
    if (!ledger)
        return;
    for (int scope = 0; scope < N_CREDENTIALS; scope++)
        g_hash_table_unref(ledger->by_name[scope]);
    g_ptr_array_unref(ledger->accounts);
    g_free(ledger);
}

struct usage_account *ledger_account(struct ledger *ledger, enum scope scope, const char *name)
{
    g_autofree char *folded = scope_fold_name(scope, name);
    struct usage_account *account = g_hash_table_lookup(ledger->by_name[scope], folded);
    if (account)
        return account;
    account = g_new(struct usage_account, 1);
    *account =
        (struct usage_account){scope, g_steal_pointer(&folded), g_new0(double, ledger->depth), 0};
    g_ptr_array_add(ledger->accounts, account);
    g_hash_table_insert(ledger->by_name[scope], account->name, account);
    return account;
}

static void sum_earlier(const struct ledger *ledger, struct usage_account *account)
{
    account->earlier = 0;
    for (int window = ledger->depth - 1; window > 0; window--)
        account->earlier = ledger->decay * (account->earlier + account->windows[window]);
}

void ledger_charge(const struct ledger *ledger, struct usage_account *account, seconds_t from,
                   seconds_t to, double rate)
{
    seconds_t start = ledger->window_start, end = NEVER;
    for (int window = 0; window < ledger->depth && from < end;
         window++, end = start, start -= ledger->interval)
        account->windows[window] += rate * (double)MAX(MIN(to, end) - MAX(from, start), 0);
    if (from < ledger->window_start)
        sum_earlier(ledger, account);
}

void ledger_set(const struct ledger *ledger, struct usage_account *account, int window,
                double usage)
{
    if (window >= ledger->depth)
        return;
    account->earlier +=
        window ? (usage - account->windows[window]) * pow(ledger->decay, window) : 0;
    account->windows[window] = usage;
}

void ledger_advance(struct ledger *ledger, seconds_t now)
{
    if (now < ledger->window_start + ledger->interval)
        return;
    int shift = (int)MIN((now - ledger->window_start) / ledger->interval, ledger->depth);
    ledger->window_start = now - now % ledger->interval;
    POINTERS_FOREACH (ledger->accounts, struct usage_account, account) {
        memmove(account->windows + shift, account->windows,
                (ledger->depth - shift) * sizeof(double));
        memset(account->windows, 0, shift * sizeof(double));
        sum_earlier(ledger, account);
    }
}

void ledger_rewind(struct ledger *ledger, seconds_t now)
{
    ledger->window_start = MIN(ledger->window_start, now - now % ledger->interval);
}

void ledger_reshape(struct ledger *ledger, seconds_t interval, int depth, double decay)
{
    struct ledger old = *ledger;
    if (interval == old.interval && depth == old.depth && decay == old.decay)
        return;
    ledger->interval = interval;
    ledger->depth = depth;
    ledger->decay = decay;
    ledger->window_start -= ledger->window_start % interval;
    POINTERS_FOREACH (ledger->accounts, struct usage_account, account) {
        g_autofree double *windows = account->windows;
        account->windows = g_new0(double, depth);
        for (int window = 0; window < old.depth; window++) {
            seconds_t start = old.window_start - window * old.interval;
            ledger_charge(ledger, account, start, start + old.interval,
                          windows[window] / (double)old.interval);
        }
        sum_earlier(ledger, account);
    }
}

void ledger_merge(struct ledger *ledger, struct ledger *other)
{
    ledger_reshape(other, ledger->interval, ledger->depth, ledger->decay);
    ledger_advance(other, ledger->window_start);
    ledger_advance(ledger, other->window_start);
    POINTERS_FOREACH (other->accounts, const struct usage_account, theirs) {
        struct usage_account *ours = ledger_account(ledger, theirs->scope, theirs->name);
        for (int window = 0; window < ledger->depth; window++)
            ours->windows[window] = MAX(ours->windows[window], theirs->windows[window]);
        sum_earlier(ledger, ours);
    }
}

double ledger_percent(const struct ledger *ledger, const struct usage_account *account)
{
    double total = account_usage(ledger->total);
    return total > 0 ? 100 * account_usage(account) / total : 0;
}
