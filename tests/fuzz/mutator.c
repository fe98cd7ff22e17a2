/* SPDX-License-Identifier: GPL-2.0-or-later */

/* Nearly every change to the bytes of JSON makes it unreadable, so most changes to an input that is
 * JSON are made to one of its values. */
#include <math.h>

#include "service/json.h"
#include "tests/fuzz/fuzz.h"

size_t LLVMFuzzerMutate(uint8_t *bytes, size_t size, size_t most);

struct place {
    json_object *parent, *value;
    const char *key; /* null in an array */
    size_t index;
};

static void list_places(json_object *parent, GArray *places)
{
    MEMBERS_FOREACH (parent, key) {
        g_array_append_vals(places, &(struct place){parent, get_object(parent, key), key}, 1);
        list_places(get_object(parent, key), places);
    }
    JSON_FOREACH (parent, value) {
        g_array_append_vals(places, &(struct place){parent, value, nullptr, value_index}, 1);
        list_places(value, places);
    }
}

static json_object *changed_text(const char *text)
{
    enum { ROOM = 40 };
    g_autoptr(GString) changed = g_string_new(text);
    size_t length = changed->len;
    g_string_set_size(changed, length + ROOM);
    g_string_truncate(changed, LLVMFuzzerMutate((uint8_t *)changed->str, length, length + ROOM));
    return json_text(changed->str);
}

static json_object *changed_value(GRand *dice, json_object *value, json_object *other)
{
    static const char *const odd[] = {"null",
                                      "true",
                                      "0",
                                      "-1",
                                      "1",
                                      "2",
                                      "65536",
                                      "1e300",
                                      "-1e300",
                                      "536870911",
                                      "2147483647",
                                      "-2147483648",
                                      "0.001",
                                      "\"nan\"",
                                      "1099511627776",
                                      "9223372036854775807",
                                      "-9223372036854775807",
                                      "[]",
                                      "{}",
                                      "[null]",
                                      "[{}]",
                                      "\"\""};
    json_object *copy = nullptr;
    int choice = g_rand_int_range(dice, 0, 4);
    if (choice == 0 && other)
        json_object_deep_copy(other, &copy, nullptr);
    else if (choice > 1 && json_object_is_type(value, json_type_string))
        copy = changed_text(json_object_get_string(value));
    else if (choice > 2 && json_object_is_type(value, json_type_int))
        copy = json_number(round(number_of(value) * g_rand_double_range(dice, 0, 2)));
    else
        copy = json_tokener_parse(odd[g_rand_int_range(dice, 0, G_N_ELEMENTS(odd))]);
    return copy;
}

size_t LLVMFuzzerCustomMutator(uint8_t *bytes, size_t size, size_t most, unsigned seed)
{
    enum { ODDS_OF_BYTES = 8 };
    bool is_json = size && (*bytes == '{' || *bytes == '[') && seed % ODDS_OF_BYTES;
    g_autofree char *text = is_json ? g_strndup((char *)bytes, size) : nullptr;
    g_autoptr(json_object) document = text ? json_tokener_parse(text) : nullptr;
    g_autoptr(GArray) places = g_array_new(false, false, sizeof(struct place));
    list_places(document, places);
    if (!places->len)
        return LLVMFuzzerMutate(bytes, size, most);
    g_autoptr(GRand) dice = g_rand_new_with_seed(seed);
    const struct place *all = (const struct place *)places->data,
                       *place = all + g_rand_int_range(dice, 0, (int)places->len),
                       *other = all + g_rand_int_range(dice, 0, (int)places->len);
    /* One change in four adds a member or an element. */
    bool adds = !g_rand_int_range(dice, 0, 4);
    json_object *value =
        changed_value(dice, place->value, adds && !place->key ? place->value : other->value);
    if (place->key)
        json_object_object_add(place->parent, adds && other->key ? other->key : place->key, value);
    else
        json_object_array_put_idx(place->parent, adds ? array_length(place->parent) : place->index,
                                  value);
    const char *changed = document_text(document);
    size_t length = strlen(changed);
    if (length > most)
        return size;
    memcpy(bytes, changed, length); /* NOLINT(bugprone-not-null-terminated-result) */
    return length;
}
