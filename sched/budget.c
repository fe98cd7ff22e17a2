/* SPDX-License-Identifier: GPL-2.0-or-later */

#include "sched/budget.h"

enum { N_SHARES = 4 };

static const effort_t usual[N_PURPOSES] = {[TO_START] = 1000, [TO_PLAN] = 10000};

void budget_reset(struct budget *budget, effort_t share)
{
    g_clear_pointer(&budget->by_user, g_hash_table_unref);
    *budget = (struct budget){share};
}

static effort_t *spending_of(const struct purse *purse)
{
    struct budget *budget = purse->budget;
    if (!budget->by_user)
        budget->by_user = g_hash_table_new_full(nullptr, nullptr, nullptr, g_free);
    effort_t *spent = g_hash_table_lookup(budget->by_user, purse->user);
    if (!spent)
        g_hash_table_insert(budget->by_user, (void *)purse->user,
                            spent = g_new0(effort_t, N_PURPOSES));
    return spent;
}

bool budget_is_within(const struct budget *budget, effort_t share)
{
    return budget->spent[TO_START] < share && budget->spent[TO_PLAN] < share;
}

/* `margin` is how much must be left; below 0, how far it may be overdrawn. */
static bool has_left(const struct purse *purse, enum purpose purpose, effort_t margin)
{
    const struct budget *budget = purse->budget;
    effort_t most = budget->share - margin;
    /* So in most passes no user is ever looked up. */
    if (budget->spent[purpose] < MIN(most, budget->share))
        return true;
    return spending_of(purse)[purpose] < most
           && (!purse->is_costly || budget->spent[purpose] < most + (N_SHARES - 1) * budget->share);
}

static bool is_limited(const struct purse *purse)
{
    return purse->budget && purse->budget->share;
}

static bool refuse(const struct purse *purse)
{
    purse->budget->refusals++;
    return false;
}

bool purse_affords(const struct purse *purse, enum purpose purpose)
{
    return !is_limited(purse) || has_left(purse, purpose, 0) || refuse(purse);
}

bool purse_can_finish(const struct purse *purse, enum purpose purpose, effort_t effort)
{
    return !is_limited(purse) || has_left(purse, purpose, effort - purse->budget->share / 2)
           || refuse(purse);
}

bool purse_is_half_spent(const struct purse *purse, enum purpose purpose)
{
    return is_limited(purse) && !has_left(purse, purpose, purse->budget->share / 2);
}

void purse_charge(const struct purse *purse, enum purpose purpose, effort_t effort)
{
    effort -= purse->is_costly ? 0 : usual[purpose];
    if (effort <= 0 || !is_limited(purse))
        return;
    effort_t *spent = &spending_of(purse)[purpose];
    purse->budget->spent[purpose] += CLAMP(purse->budget->share - *spent, 0, effort);
    *spent += effort;
}
