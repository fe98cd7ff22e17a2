/* SPDX-License-Identifier: GPL-2.0-or-later */

#include "tools/places.h"

#include "model/text.h"
#include "partitions/hostrange.h"

struct place place_of(const json_object *object)
{
    char **hosts =
        get_text(object, "hosts") ? hostrange_expand(get_text(object, "hosts"), nullptr) : nullptr;
    guint count = hosts ? g_strv_length(hosts) : 0, filled = 0;
    struct place place = {hosts ? hosts : g_new0(char *, 1), g_new0(int, count + 1)};
    g_auto(GStrv) runs =
        text_words(get_text(object, "spread") ? get_text(object, "spread") : "", ",");
    for (char **run = runs; *run; run++) {
        char *rest;
        int procs = (int)g_ascii_strtoll(*run, &rest, 10);
        for (int64_t left = *rest ? g_ascii_strtoll(rest + 1, nullptr, 10) : 1;
             left > 0 && filled < count; left--)
            place.procs[filled++] = procs;
    }
    while (filled < count)
        place.procs[filled++] = (int)(get_integer(object, "procs") / count);
    return place;
}

void place_clear(struct place *place)
{
    g_strfreev(place->hosts);
    g_free(place->procs);
}

int place_procs_on(const struct place *place, const char *host)
{
    for (int i = 0; place->hosts[i]; i++)
        if (g_str_equal(place->hosts[i], host))
            return place->procs[i];
    return -1;
}

char *bracketed(const char *list)
{
    g_auto(GStrv) words = text_words(list ? list : "", ",");
    g_autofree char *inner = g_strjoinv("][", words);
    return g_strconcat("[", *words ? inner : "NONE", "]", nullptr);
}
