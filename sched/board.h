/* SPDX-License-Identifier: GPL-2.0-or-later */

/* A timeline with the jobs that are on it, and the questions that a pass asks of it. */
#ifndef LANAI_SCHED_BOARD_H
#define LANAI_SCHED_BOARD_H

#include "sched/planner.h"
#include "sched/queue.h"

/* A job's stay on one node. Kept only where some rule depends on whose job it is. */
struct occupant {
    tick_t from, to;
    amount_t procs, memory;
    const struct identity *identity;
    const struct access *access;
    bool shuns_others;
    uint32_t company;
    const struct claim *claim;
};

/* In the pass with this serial, a job of that placement and length found no room at present. */
struct misfit {
    const struct placement *placement;
    uint64_t serial;
    tick_t duration;
};

enum { N_MISFITS = 2048 };

struct board {
    struct site *site;
    struct timeline *timeline;
    struct planner *planner;
    tick_t now;
    struct nodeset *up, *asleep;
    double *loads;
    amount_t *withheld; /* by node: free processors that its load takes up */
    struct nodeset *narrowed; /* nodes that some reservation or load narrows */
    GArray **occupants; /* by node */
    struct budget budget;
    struct profile allowance; /* scratch */
    struct misfit misfits[N_MISFITS]; /* by placement_hash */
};

struct board *board_create(const struct site *site, seconds_t now);
void board_destroy(struct board *board);

/* Running jobs stay on the board from one pass to the next. */
void board_add_running(struct board *board, const struct running *running);
void board_remove_running(struct board *board, const struct running *running);

/* `lasting`: what the pass books stays. Otherwise board_end takes it all off again. */
void board_begin(struct board *board, const struct situation *situation, bool lasting);
void board_end(struct board *board);

/* Until the board ends, takes a running job or just its processors off it, or puts that back. */
void board_lift(struct board *board, const struct running *running, bool only_procs, bool lifts);

static inline struct purse board_purse(struct board *board, const struct option *option)
{
    return (struct purse){&board->budget, option->identity->credentials[SCOPE_USER],
                          option->claim->is_costly};
}

static inline bool board_affords(struct board *board, const struct option *option,
                                 enum purpose purpose)
{
    if (!board->budget.spent[purpose])
        return true;
    struct purse purse = board_purse(board, option);
    return purse_affords(&purse, purpose);
}

/* The domains in which to try a start, as far as the budget goes. If that runs out, the last is,
 * at no charge, where others were evicted for the job or the standing plan starts it now. */
struct tour {
    struct board *board;
    const struct option *option;
    const struct contender *contender; /* may be null */
    const struct domain *domain;
    struct purse purse; /* for the attempt in that domain */
    unsigned refusals; /* before the first */
    int next;
};

bool tour_next(struct tour *tour);

/* One option in one of its domains. It must not be moved once made. */
struct attempt {
    struct query query;
    struct board *board;
    const struct option *option;
    const struct domain *domain;
    const struct nodeset *preferred; /* may be null */
};

/* `wants` has room for each of the request's parts. */
void attempt_init(struct attempt *attempt, struct board *board, const struct option *option,
                  const struct domain *domain, struct want *wants);

#define ATTEMPT(name, board, option, domain) \
    struct want name##_wants[(option)->request->n_parts]; \
    struct attempt name; \
    attempt_init(&(name), board, option, domain, name##_wants)

/* With `only`, nodes outside it are left as they are. */
void board_book(struct board *board, const struct option *option, const struct booking *booking,
                seconds_t start, seconds_t end, const struct nodeset *only);

#endif
