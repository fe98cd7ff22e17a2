/* SPDX-License-Identifier: GPL-2.0-or-later */

#include "plugin/torque/listing.h"

#include <string.h>

enum { USUAL_ATTRIBUTES = 24, BYTES_PER_WORD = 8 };

const char *const recording_names[N_SUBJECTS] = {"server.txt", "queues.txt", "nodes.txt",
                                                 "jobs.txt"};

static void free_listed(void *data)
{
    g_array_unref(((struct listed *)data)->attributes);
    g_free(data);
}

struct listing *listing_create(void)
{
    struct listing listing = {g_ptr_array_new_with_free_func(free_listed),
                              g_string_chunk_new(1 << 16)};
    return g_memdup2(&listing, sizeof listing);
}

void listing_destroy(struct listing *listing)
{
    g_ptr_array_unref(listing->items);
    g_string_chunk_free(listing->texts);
    g_free(listing);
}

static const char *keep(struct listing *listing, const char *text)
{
    return text && *text ? g_string_chunk_insert(listing->texts, text) : "";
}

void listing_add_item(struct listing *listing, const char *name)
{
    struct listed listed = {
        keep(listing, name),
        g_array_sized_new(false, false, sizeof(struct attribute), USUAL_ATTRIBUTES)};
    g_ptr_array_add(listing->items, g_memdup2(&listed, sizeof listed));
}

void listing_add_attribute(struct listing *listing, const char *name, const char *resource,
                           const char *value)
{
    struct listed *listed = listing->items->pdata[listing->items->len - 1];
    struct attribute attribute = {keep(listing, name), keep(listing, resource),
                                  keep(listing, value)};
    g_array_append_val(listed->attributes, attribute);
}

char *listing_text(const struct listing *listing)
{
    GString *text = g_string_new(nullptr);
    POINTERS_FOREACH (listing->items, const struct listed, listed) {
        g_string_append_printf(text, "@ %s\n", listed->name);
        ATTRIBUTES_FOREACH(listed, each)
        {
            g_autofree char *value = g_strescape(each->value, "\"");
            g_string_append_printf(text, "%s\t%s\t%s\n", each->name, each->resource, value);
        }
        g_string_append_c(text, '\n');
    }
    return g_string_free(text, false);
}

const char *listed_resource(const struct listed *listed, const char *name, const char *resource)
{
    ATTRIBUTES_FOREACH(listed, each)
    if (!strcmp(each->name, name) && !strcmp(each->resource, resource))
        return each->value;
    return nullptr;
}

const char *listed_text(const struct listed *listed, const char *name)
{
    return listed_resource(listed, name, "");
}

int64_t listed_number(const struct listed *listed, const char *name)
{
    const char *text = listed_text(listed, name);
    int64_t number = text ? g_ascii_strtoll(text, nullptr, 10) : 0;
    return CLAMP(number, -NEVER, NEVER);
}

bool listed_flag(const struct listed *listed, const char *name)
{
    const char *text = listed_text(listed, name);
    return text && g_ascii_toupper(*text) == 'T';
}

bool size_parse(const char *text, double *megabytes)
{
    size_t length = text ? strlen(text) : 0;
    if (!length)
        return false;
    bool is_words = g_ascii_tolower(text[length - 1]) == 'w';
    g_autofree char *in_bytes =
        g_strdup_printf("%.*s%s", (int)length - is_words, text,
                        is_words || g_ascii_isdigit(text[length - 1]) ? "b" : "");
    if (!megabytes_parse(in_bytes, megabytes, nullptr))
        return false;
    *megabytes *= is_words ? BYTES_PER_WORD : 1;
    return true;
}

bool span_parse(const char *text, seconds_t *span)
{
    if (!text || !g_ascii_isdigit(*text))
        return false;
    /* To Torque, two fields are minutes and seconds. */
    bool has_two = strchr(text, ':') && strchr(text, ':') == strrchr(text, ':');
    g_autofree char *whole = has_two ? g_strconcat("0:", text, nullptr) : nullptr;
    return duration_parse(has_two ? whole : text, span, nullptr);
}

/* FNV-1a, with the terminator, so that texts do not run together. */
uint64_t digest_add(uint64_t digest, const char *text)
{
    const uint64_t prime = 0x100000001b3;
    for (; text && *text; text++)
        digest = (digest ^ (unsigned char)*text) * prime;
    return (digest ^ (text ? 0xfe : 0xff)) * prime;
}
