/* SPDX-License-Identifier: GPL-2.0-or-later */

#include "partitions/regex_cost.h"

#include <string.h>

enum { MAX_DEPTH = 32, MAX_CHARACTERS = 65536, MAX_OPERATORS = 4096, MAX_OPTIONS = 16 };

/* Of a part of an expression, with its repeats written out as regcomp writes them. */
struct cost {
    double characters, operators;
    double options; /* the most things in a row that can match nothing; each can double the work */
    bool can_be_empty;
};

struct reader {
    const char *at;
    int depth;
    bool refers_back, is_too_deep;
};

static struct cost read_branches(struct reader *reader);

/* `at` follows a "[". Returns what follows its "]". */
static const char *after_class(const char *at)
{
    at += *at == '^';
    for (at += *at == ']'; *at && *at != ']'; at++) {
        const char *end = *at == '[' && at[1] && strchr(":.=", at[1])
                              ? strstr(at + 2, (char[]){at[1], ']', '\0'})
                              : nullptr;
        at = end ? end + 1 : at;
    }
    return at + (*at != '\0');
}

static struct cost read_group(struct reader *reader)
{
    reader->is_too_deep |= ++reader->depth > MAX_DEPTH;
    struct cost cost = reader->is_too_deep ? (struct cost){} : read_branches(reader);
    reader->at += *reader->at == ')';
    reader->depth--;
    cost.operators++;
    return cost;
}

static struct cost read_atom(struct reader *reader)
{
    char character = *reader->at++;
    bool is_anchor = character == '^' || character == '$';
    if (character == '(')
        return read_group(reader);
    if (character == '[')
        reader->at = after_class(reader->at);
    if (character == '\\' && *reader->at) {
        character = *reader->at++;
        reader->refers_back |= character >= '1' && character <= '9';
        is_anchor = strchr("bB<>`'", character);
    }
    return is_anchor ? (struct cost){0, 1, 2, true} : (struct cost){1};
}

/* "*", "+", "?" or "{2,5}". `most` is negative where there is none. */
static bool read_repeat(struct reader *reader, double *least, double *most)
{
    char sign = *reader->at;
    if (!sign || !strchr("*+?{", sign))
        return false;
    char *end = (char *)++reader->at;
    *least = sign == '{' ? (double)g_ascii_strtoull(end, &end, 10) : sign == '+';
    *most = sign == '{' ? *least : sign == '?' ? 1 : -1;
    if (sign != '{')
        return true;
    /* regcomp takes "\," for a comma too. */
    if (*end != '}') {
        end += strspn(end, "\\,");
        *most = g_ascii_isdigit(*end) ? (double)g_ascii_strtoull(end, &end, 10) : -1;
    }
    reader->at = end + (*end == '}');
    /* What is not a plain count is given the highest cost. */
    *least = *end == '}' || !*end ? *least : MAX_CHARACTERS;
    return true;
}

static struct cost read_piece(struct reader *reader)
{
    struct cost cost = read_atom(reader);
    for (double least, most; read_repeat(reader, &least, &most);) {
        double copies = MAX(most < 0 ? least + 1 : MAX(least, most), 1);
        cost.characters *= copies;
        cost.operators = cost.operators * copies + (most < 0 ? 1 : MAX(most - least, 1));
        /* Copies of what must match something cannot all be empty in a row. */
        if (cost.can_be_empty)
            cost.options = MAX(cost.options, 1) * (copies + (most < 0));
        cost.options += least != most;
        cost.can_be_empty |= least == 0;
    }
    return cost;
}

static struct cost read_branch(struct reader *reader)
{
    struct cost branch = {.can_be_empty = true};
    double in_a_row = 0;
    while (*reader->at && *reader->at != '|' && !(*reader->at == ')' && reader->depth)) {
        struct cost piece = read_piece(reader);
        branch.characters += piece.characters;
        branch.operators += piece.operators;
        branch.options = MAX(branch.options, in_a_row + piece.options);
        branch.can_be_empty &= piece.can_be_empty;
        in_a_row = piece.options + (piece.can_be_empty ? in_a_row : 0);
    }
    return branch;
}

static struct cost read_branches(struct reader *reader)
{
    struct cost cost = read_branch(reader);
    while (*reader->at == '|') {
        reader->at++;
        struct cost branch = read_branch(reader);
        cost.characters += branch.characters;
        cost.operators += branch.operators + 1;
        cost.options =
            MAX(cost.options, branch.options) + (cost.can_be_empty && branch.can_be_empty);
        cost.can_be_empty |= branch.can_be_empty;
    }
    return cost;
}

bool regex_is_affordable(const char *text, GError **error)
{
    struct reader reader = {text};
    struct cost cost = read_branches(&reader);
    if (reader.refers_back)
        return fail(error, "'%.100s' refers back to a group, which can take for ever to match",
                    text);
    if (reader.is_too_deep)
        return fail(error, "'%.100s' is past the limit of %d groups deep", text, MAX_DEPTH);
    if (cost.characters > MAX_CHARACTERS || cost.operators > MAX_OPERATORS)
        return fail(error,
                    "'%.100s', with its repeats written out, is past the limit of %d characters or "
                    "%d operators; write a list or a range, as in n[01-10,12]",
                    text, MAX_CHARACTERS, MAX_OPERATORS);
    return cost.options <= MAX_OPTIONS
           || fail(error, "'%.100s' is past the limit of %d parts in a row that can match nothing",
                   text, MAX_OPTIONS);
}
