/* SPDX-License-Identifier: GPL-2.0-or-later */

#include "partitions/hostrange.h"

#include <string.h>

enum { MAX_DIGITS = 18, MAX_NAME_LENGTH = 255 };

char **split_items(const char *text)
{
    g_autoptr(GStrvBuilder) items = g_strv_builder_new();
    g_autoptr(GString) item = g_string_new(NULL);
    int depth = 0;
    char quote = 0;
    for (const char *at = text;; at++) {
        if (!*at || (!depth && !quote && (*at == ',' || g_ascii_isspace(*at)))) {
            if (item->len)
                g_strv_builder_add(items, item->str);
            if (!*at)
                return g_strv_builder_end(items);
            g_string_truncate(item, 0);
        } else if (*at == quote) {
            quote = 0;
        } else if (!quote && (*at == '"' || *at == '\'')) {
            quote = *at;
        } else if (quote || !g_ascii_isspace(*at)) {
            depth += quote ? 0 : (strchr("[({", *at) != NULL) - (depth && strchr("])}", *at));
            g_string_append_c(item, *at);
        }
    }
}

static bool read_number(const char **cursor, guint64 *number, int *width)
{
    size_t digits = strspn(*cursor, "0123456789");
    *number = g_ascii_strtoull(*cursor, NULL, 10);
    *width = (int)digits;
    *cursor += digits;
    return digits > 0 && digits <= MAX_DIGITS;
}

bool number_range_read(const char **cursor, struct number_range *range)
{
    int high_width;
    if (!read_number(cursor, &range->low, &range->width))
        return false;
    range->high = range->low;
    if (**cursor == '-') {
        ++*cursor;
        if (!read_number(cursor, &range->high, &high_width))
            return false;
    }
    if (range->high < range->low || (**cursor != ',' && **cursor != ']'))
        return false;
    ++*cursor;
    return true;
}

static bool expand(GString *prefix, const char *rest, GPtrArray *names, GError **error)
{
    const char *cursor = strchr(rest, '[');
    if (prefix->len > MAX_NAME_LENGTH)
        return fail(error, "a host name is longer than %d characters", MAX_NAME_LENGTH);
    if (!cursor) {
        g_ptr_array_add(names, g_strconcat(prefix->str, rest, NULL));
        return names->len <= MAX_EXPANDED_NAMES
               || fail(error, "a host list has more than %d names", MAX_EXPANDED_NAMES);
    }
    size_t length = g_string_append_len(prefix, rest, cursor++ - rest)->len;
    const char *close = strchr(cursor, ']');
    do {
        struct number_range range;
        if (!close || !number_range_read(&cursor, &range))
            return fail(error, "'%s' has a bad range; write it as in n[01-10,12]", rest);
        for (guint64 number = range.low; number <= range.high; number++) {
            g_string_append_printf(g_string_truncate(prefix, length), "%0*" G_GUINT64_FORMAT,
                                   range.width, number);
            if (!expand(prefix, close + 1, names, error))
                return false;
        }
    } while (cursor <= close);
    return true;
}

char **hostrange_expand(const char *text, GError **error)
{
    g_auto(GStrv) items = split_items(text);
    g_autoptr(GPtrArray) names = g_ptr_array_new_with_free_func(g_free);
    g_autoptr(GString) prefix = g_string_new(NULL);
    for (char **item = items; *item; item++)
        if (!expand(g_string_truncate(prefix, 0), *item, names, error))
            return NULL;
    g_ptr_array_add(names, NULL);
    return (char **)g_ptr_array_steal(names, NULL);
}

struct numbered_name {
    const char *name;
    size_t stem, digits; /* lengths */
    guint64 number;
};

static struct numbered_name split_name(const char *name)
{
    struct numbered_name split = {name, strlen(name), 0, 0};
    for (guint64 unit = 1;
         split.stem && split.digits < MAX_DIGITS && g_ascii_isdigit(name[split.stem - 1]);
         unit *= 10) {
        split.number += unit * (name[--split.stem] - '0');
        split.digits++;
    }
    return split;
}

static bool same_stem(const struct numbered_name *a, const struct numbered_name *b)
{
    return a->digits && b->digits && a->stem == b->stem && !memcmp(a->name, b->name, a->stem);
}

static bool continues_range(const struct numbered_name *last, const struct numbered_name *next)
{
    bool same_padding = next->digits == last->digits
                        || (next->digits > last->digits && next->name[next->stem] != '0'
                            && last->name[last->stem] != '0');
    return same_stem(last, next) && next->number == last->number + 1 && same_padding;
}

char *hostrange_join(const char *const *names, int count)
{
    GString *text = g_string_new(NULL);
    g_autofree struct numbered_name *split = g_new(struct numbered_name, count);
    for (int i = 0; i < count; i++)
        split[i] = split_name(names[i]);
    for (int first = 0, end; first < count; first = end) {
        for (end = first + 1; end < count && same_stem(&split[first], &split[end]);)
            end++;
        if (first)
            g_string_append_c(text, ',');
        if (end == first + 1) {
            g_string_append(text, names[first]);
            continue;
        }
        size_t stem = split[first].stem;
        g_string_append_len(text, names[first], (gssize)stem);
        for (int low = first, high; low < end; low = high + 1) {
            for (high = low; high + 1 < end && continues_range(&split[high], &split[high + 1]);)
                high++;
            g_string_append(g_string_append_c(text, low == first ? '[' : ','), names[low] + stem);
            if (high > low)
                g_string_append(g_string_append_c(text, '-'), names[high] + stem);
        }
        g_string_append_c(text, ']');
    }
    return g_string_free(text, false);
}

char *hostrange_of_nodes(const struct cluster *cluster, const int *nodes, int count)
{
    g_autofree const char **names = g_new(const char *, count);
    for (int i = 0; i < count; i++)
        names[i] = cluster->nodes[nodes[i]].name;
    return hostrange_join(names, count);
}

char *hostrange_of_set(const struct cluster *cluster, const struct nodeset *set)
{
    g_autofree int *nodes = g_new(int, set->size);
    int count = 0;
    NODESET_FOREACH (set, node)
        nodes[count++] = node;
    return hostrange_of_nodes(cluster, nodes, count);
}
