/* SPDX-License-Identifier: GPL-2.0-or-later */

/* Rules on a set of nodes, against a search of every subset. */
#include "sched/arrangement.h"
#include "tests/unit/random.h"
#include "tests/unit/unit.h"

enum { N_NODES = 10 };

struct puzzle {
    struct shape shape;
    struct want want;
    struct quorum quorums[2];
    int leaves[N_NODES], tasks[N_NODES]; /* no tasks: the node makes no offer */
    unsigned required, members;
};

static bool is_solution(const struct puzzle *puzzle, unsigned nodes)
{
    const struct shape_rules *rules = &puzzle->shape.rules;
    int count = __builtin_popcount(nodes), tasks = 0;
    unsigned leaves = 0;
    for (int node = 0; node < N_NODES; node++) {
        if (nodes >> node & 1 && !puzzle->tasks[node])
            return false;
        tasks += (int)(nodes >> node & 1) * puzzle->tasks[node];
        leaves |= (nodes >> node & 1) << puzzle->leaves[node];
    }
    unsigned row = nodes ? nodes >> __builtin_ctz(nodes) : 0;
    return tasks >= puzzle->want.tasks && count >= rules->min_nodes
           && count <= MIN(rules->max_nodes, puzzle->want.tasks)
           && (nodes & puzzle->required) == puzzle->required
           && (!rules->contiguous || !(row & (row + 1)))
           && (!rules->max_leaves || __builtin_popcount(leaves) <= rules->max_leaves)
           && __builtin_popcount(nodes & puzzle->members) >= puzzle->quorums[0].count;
}

/* Where every node offers the same, which is how most jobs are folded, or else in a row. */
static void make_puzzle(GRand *dice, struct puzzle *puzzle, struct nodeset *members)
{
    int kind = between(dice, 0, 2), most = kind == 0 ? between(dice, 1, 4) : 1;
    for (int node = 0; node < N_NODES; node++) {
        puzzle->leaves[node] = between(dice, 0, 3);
        puzzle->tasks[node] = one_in(dice, 4) ? 0 : between(dice, 1, most);
        puzzle->members |= (unsigned)one_in(dice, 3) << node;
        nodeset_put(members, node, puzzle->members >> node & 1);
    }
    int tasks = between(dice, 1, 5 * most), required = between(dice, 0, 3 * N_NODES);
    puzzle->required = required < N_NODES ? 1U << required : 0;
    puzzle->quorums[0] = (struct quorum){members, kind == 2 ? between(dice, 1, 3) : 0};
    puzzle->shape = (struct shape){.rules = {.min_nodes = 1,
                                             .max_nodes = between(dice, 2, N_NODES),
                                             .quorums = kind == 2 ? puzzle->quorums : nullptr,
                                             .max_leaves = kind == 1 ? between(dice, 1, 2) : 0,
                                             .contiguous = kind == 0},
                                   .n_required = puzzle->required != 0};
    puzzle->want = (struct want){&puzzle->shape, tasks, tasks};
}

static unsigned solve(struct puzzle *puzzle)
{
    struct offer offers[N_NODES];
    int count = 0;
    for (int node = N_NODES; node-- > 0;)
        if (puzzle->tasks[node])
            offers[count++] =
                (struct offer){node, puzzle->tasks[node], .required = puzzle->required >> node & 1};
    count =
        offers_arrange(&puzzle->want, &(struct machine){.leaves = puzzle->leaves}, offers, count);
    unsigned nodes = 0;
    for (int i = count ? offers_choose(&puzzle->want, offers, count) : 0; i-- > 0;)
        nodes |= 1U << offers[i].node;
    return nodes;
}

static void a_set_is_found_whenever_there_is_one(void)
{
    g_autoptr(GRand) dice = g_rand_new_with_seed(1);
    int solved = 0;
    for (int round = 0; round < 5000; round++) {
        g_autoptr(nodeset_t) members = nodeset_create(N_NODES);
        struct puzzle puzzle = {};
        make_puzzle(dice, &puzzle, members);
        bool exists = false;
        for (unsigned nodes = 1; nodes < 1U << N_NODES && !exists; nodes++)
            exists = is_solution(&puzzle, nodes);
        unsigned found = solve(&puzzle);
        if (!EXPECT(found ? is_solution(&puzzle, found) : !exists, "round %d gives %#x", round,
                    found))
            return;
        solved += exists;
    }
    CU_ASSERT(solved > 1500 && solved < 4500);
}

/* As -C 'all*20000&odd*1&odd*1...' asks. Going over the terms for each node taken lasts minutes. */
static void many_terms_on_many_nodes(void)
{
    enum { MANY = 40000, TERMS = 250 };
    g_autoptr(nodeset_t) all = nodeset_create(MANY), odd = nodeset_create(MANY);
    g_autofree struct offer *offers = g_new(struct offer, MANY);
    for (int node = 0; node < MANY; node++) {
        nodeset_put(all, node, true);
        nodeset_put(odd, node, node % 2);
        offers[node] = (struct offer){node, 1};
    }
    struct quorum quorums[TERMS + 1] = {{all, MANY / 2}};
    for (int term = 1; term < TERMS; term++)
        quorums[term] = (struct quorum){odd, 1};
    struct shape shape = {.rules = {.min_nodes = 1, .max_nodes = MANY, .quorums = quorums}};
    CU_ASSERT_EQUAL(
        offers_arrange(&(struct want){&shape, MANY / 2, MANY / 2}, nullptr, offers, MANY), MANY);
    int wrong = 0;
    for (int node = 0; node < MANY; node++)
        wrong += offers[node].pinned != node % 2;
    CU_ASSERT_EQUAL(wrong, 0);
}

CU_TestInfo arrangement_tests[] = {TEST(a_set_is_found_whenever_there_is_one),
                                   TEST(many_terms_on_many_nodes), CU_TEST_INFO_NULL};
