/* SPDX-License-Identifier: GPL-2.0-or-later */

#include "service/json.h"

#include <math.h>
#include <printbuf.h>
#include <stdlib.h>
#include <string.h>

json_object *put_object(json_object *object, const char *key, json_object *value)
{
    json_object_object_add_ex(object, key, value, JSON_C_OBJECT_ADD_CONSTANT_KEY);
    return value;
}

json_object *json_text(const char *text)
{
    g_autofree char *mended =
        text && !g_utf8_validate(text, -1, nullptr) ? g_utf8_make_valid(text, -1) : nullptr;
    return text ? json_object_new_string(mended ? mended : text) : nullptr;
}

json_object *json_number(double value)
{
    char text[G_ASCII_DTOSTR_BUF_SIZE];
    if (value == floor(value) && fabs(value) < 1e15)
        return json_object_new_int64((int64_t)value);
    return isfinite(value)
               ? json_object_new_double_s(value, g_ascii_formatd(text, sizeof text, "%.15g", value))
               : nullptr;
}

json_object *json_words(char *const *words)
{
    json_object *array = words ? json_object_new_array() : nullptr;
    for (; words && *words; words++)
        json_object_array_add(array, json_text(*words));
    return array;
}

struct stream {
    guint count;
    json_object *(*make)(void *context, guint index);
    void *context;
};

static int print_stream(json_object *array, struct printbuf *buffer, int, int flags)
{
    const struct stream *stream = json_object_get_userdata(array);
    printbuf_strappend(buffer, "[");
    for (guint i = 0; i < stream->count; i++) {
        g_autoptr(json_object) element = stream->make(stream->context, i);
        size_t length;
        const char *text = json_object_to_json_string_length(element, flags, &length);
        printbuf_memappend(buffer, ",", i > 0);
        printbuf_memappend(buffer, text, (int)length);
    }
    return printbuf_strappend(buffer, "]");
}

json_object *json_stream(guint count, json_object *(*make)(void *context, guint index),
                         void *context)
{
    json_object *array = json_object_new_array();
    struct stream *stream = malloc(sizeof *stream);
    *stream = (struct stream){count, make, context};
    json_object_set_serializer(array, print_stream, stream, json_object_free_userdata);
    return array;
}

void put_text(json_object *object, const char *key, const char *text)
{
    put_object(object, key, json_text(text));
}

void put_own_text(json_object *object, const char *key, char *text)
{
    put_text(object, key, text);
    g_free(text);
}

void put_integer(json_object *object, const char *key, int64_t value)
{
    put_object(object, key, json_object_new_int64(value));
}

void put_number(json_object *object, const char *key, double value)
{
    put_object(object, key, json_number(value));
}

void put_flag(json_object *object, const char *key, bool value)
{
    put_object(object, key, json_object_new_boolean(value));
}

json_object *append_object(json_object *array)
{
    json_object *object = json_object_new_object();
    json_object_array_add(array, object);
    return object;
}

json_object *get_object(const json_object *object, const char *key)
{
    return json_object_object_get(object, key);
}

const char *get_text(const json_object *object, const char *key)
{
    return json_object_get_string(get_object(object, key));
}

int64_t get_integer(const json_object *object, const char *key)
{
    return json_object_get_int64(get_object(object, key));
}

double number_of(const json_object *value)
{
    double number = json_object_get_double(value);
    return isfinite(number) ? number : 0;
}

int64_t get_within(const json_object *object, const char *key, int64_t least, int64_t most)
{
    int64_t value = get_integer(object, key);
    return CLAMP(value, least, most);
}

double get_number(const json_object *object, const char *key)
{
    return number_of(get_object(object, key));
}

bool get_flag(const json_object *object, const char *key)
{
    return json_object_get_boolean(get_object(object, key));
}

char **get_words(const json_object *object, const char *key)
{
    g_autoptr(GStrvBuilder) words = g_strv_builder_new();
    JSON_FOREACH (get_object(object, key), word)
        if (word)
            g_strv_builder_add(words, json_object_get_string(word));
    return get_object(object, key) ? g_strv_builder_end(words) : nullptr;
}

size_t array_length(const json_object *array)
{
    return json_object_is_type(array, json_type_array) ? json_object_array_length(array) : 0;
}

struct lh_entry *first_member(const json_object *object)
{
    return json_object_is_type(object, json_type_object)
               ? lh_table_head(json_object_get_object(object))
               : nullptr;
}

json_object *document_create(const char *format, int version)
{
    json_object *document = json_object_new_object();
    put_text(document, "format", format);
    put_integer(document, "version", version);
    return document;
}

json_object *document_parse(const char *text, const char *format, int version, GError **error)
{
    /* Only a strict reading objects to what follows the document. */
    json_tokener *tokener = json_tokener_new();
    json_tokener_set_flags(tokener, JSON_TOKENER_STRICT);
    g_autoptr(json_object) document = json_tokener_parse_ex(tokener, text, -1);
    json_tokener_free(tokener);
    if (g_strcmp0(get_text(document, "format"), format) != 0
        || get_integer(document, "version") < 1)
        g_set_error(error, LANAI_ERROR, DOCUMENT_DAMAGED, "it is damaged, or not a %s document",
                    format);
    else if (get_integer(document, "version") > version)
        g_set_error(error, LANAI_ERROR, DOCUMENT_TOO_NEW,
                    "it is version %" G_GINT64_FORMAT
                    ", from a newer Lanai; this one reads up to version %d, so upgrade it",
                    get_integer(document, "version"), version);
    else
        return g_steal_pointer(&document);
    return nullptr;
}

const char *document_text(json_object *document)
{
    return json_object_to_json_string_ext(document,
                                          JSON_C_TO_STRING_PLAIN | JSON_C_TO_STRING_NOSLASHESCAPE);
}
