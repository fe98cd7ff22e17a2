/* SPDX-License-Identifier: GPL-2.0-or-later */

#include "partitions/hostrange.h"

#include <string.h>

enum { MAX_DIGITS = 18, MAX_NAME_LENGTH = 255 };

char **split_items(const char *text)
{
    g_autoptr(GStrvBuilder) items = g_strv_builder_new();
    g_autoptr(GString) item = g_string_new(nullptr);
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
            depth += quote ? 0 : (strchr("[({", *at) != nullptr) - (depth && strchr("])}", *at));
            g_string_append_c(item, *at);
        }
    }
}

static bool read_number(const char **cursor, guint64 *number, int *width)
{
    size_t digits = strspn(*cursor, "0123456789");
    *number = g_ascii_strtoull(*cursor, nullptr, 10);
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

/* The names that one item stands for, up to just past the limit; or -1. */
static int count_item(const char *item, GError **error)
{
    guint64 count = 1;
    size_t length = 0; /* of its longest name */
    for (const char *at = item; *at && length <= MAX_NAME_LENGTH;) {
        if (*at++ != '[') {
            length++;
            continue;
        }
        guint64 numbers = 0;
        int widest = 0;
        for (struct number_range range; at[-1] != ']';) {
            const char *start = at;
            if (!number_range_read(&at, &range)) {
                fail(error, "'%.100s' has a bad range; write it as in n[01-10,12]", item);
                return -1;
            }
            const char *dash = memchr(start, '-', at - start);
            widest = MAX(widest, MAX(range.width, dash ? (int)(at - dash) - 2 : 0));
            numbers = MIN(numbers + range.high - range.low + 1, MAX_EXPANDED_NAMES + 1);
        }
        count = MIN(count * numbers, MAX_EXPANDED_NAMES + 1);
        length += widest;
    }
    if (length <= MAX_NAME_LENGTH)
        return (int)count;
    fail(error, "a host name is longer than the limit of %d characters", MAX_NAME_LENGTH);
    return -1;
}

int hostrange_count(const char *text, GError **error)
{
    g_auto(GStrv) items = split_items(text);
    int total = 0;
    for (char **item = items; *item; item++) {
        int count = count_item(*item, error);
        if (count < 0)
            return -1;
        if ((total += count) > MAX_EXPANDED_NAMES) {
            fail(error, "a host list has more than the limit of %d names", MAX_EXPANDED_NAMES);
            return -1;
        }
    }
    return total;
}

/* `rest` has been counted, and so is well formed. */
static void expand(GString *prefix, const char *rest, GPtrArray *names)
{
    const char *cursor = strchr(rest, '[');
    if (!cursor) {
        g_ptr_array_add(names, g_strconcat(prefix->str, rest, nullptr));
        return;
    }
    size_t length = g_string_append_len(prefix, rest, cursor++ - rest)->len;
    const char *close = strchr(cursor, ']');
    for (struct number_range range; cursor < close && number_range_read(&cursor, &range);) {
        for (guint64 number = range.low; number <= range.high; number++) {
            g_string_append_printf(g_string_truncate(prefix, length), "%0*" G_GUINT64_FORMAT,
                                   range.width, number);
            expand(prefix, close + 1, names);
        }
    }
}

char **hostrange_expand(const char *text, GError **error)
{
    int count = hostrange_count(text, error);
    if (count < 0)
        return nullptr;
    g_auto(GStrv) items = split_items(text);
    GPtrArray *names = g_ptr_array_sized_new(count + 1);
    g_autoptr(GString) prefix = g_string_new(nullptr);
    for (char **item = items; *item; item++)
        expand(g_string_truncate(prefix, 0), *item, names);
    g_ptr_array_add(names, nullptr);
    return (char **)g_ptr_array_free(names, false);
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
    GString *text = g_string_new(nullptr);
    g_autofree struct numbered_name *split = g_new(struct numbered_name, (guint)count);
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
    g_autofree const char **names = g_new(const char *, (guint)count);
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
