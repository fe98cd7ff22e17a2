/* SPDX-License-Identifier: GPL-2.0-or-later */

/* Short forms for json-c. A getter gives 0, null or an empty array for what is missing. */
#ifndef LANAI_SERVICE_JSON_H
#define LANAI_SERVICE_JSON_H

#include <json.h>

#include "model/units.h"

G_DEFINE_AUTOPTR_CLEANUP_FUNC(json_object, json_object_put)

/* A key must be a string constant. null text is JSON's null; other text is made valid UTF-8. */
json_object *put_object(json_object *object, const char *key, json_object *value);
void put_text(json_object *object, const char *key, const char *text);
/* Frees the text. */
void put_own_text(json_object *object, const char *key, char *text);
void put_integer(json_object *object, const char *key, int64_t value);
void put_number(json_object *object, const char *key, double value);
void put_flag(json_object *object, const char *key, bool value);
json_object *json_text(const char *text);
json_object *json_number(double value);
/* An array of texts; null for null. */
json_object *json_words(char *const *words);
/* An array that is good only for printing. Each element is made as it is printed, and then freed.
 */
json_object *json_stream(guint count, json_object *(*make)(void *context, guint index),
                         void *context);
/* Appends a new object to the array, and returns it. */
json_object *append_object(json_object *array);

json_object *get_object(const json_object *object, const char *key);
const char *get_text(const json_object *object, const char *key);
int64_t get_integer(const json_object *object, const char *key);
int64_t get_within(const json_object *object, const char *key, int64_t least, int64_t most);
/* json-c reads NaN and Infinity; these give 0 for them. */
double number_of(const json_object *value);
double get_number(const json_object *object, const char *key);
bool get_flag(const json_object *object, const char *key);
/* null for what is missing. The caller frees them. */
char **get_words(const json_object *object, const char *key);
size_t array_length(const json_object *array);

#define JSON_FOREACH(array, each) \
    for (json_object *each##_array = (array), *(each); each##_array; each##_array = nullptr) \
        for (size_t each##_index = 0; \
             each##_index < array_length(each##_array) \
             && ((each) = json_object_array_get_idx(each##_array, each##_index), true); \
             each##_index++)

struct lh_entry *first_member(const json_object *object);

/* Walks an object's keys. */
#define MEMBERS_FOREACH(object, key) \
    for (const char *key, *key##_once = ""; key##_once; key##_once = nullptr) \
        for (struct lh_entry *key##_at = first_member(object); \
             key##_at && ((key) = lh_entry_k(key##_at)); key##_at = lh_entry_next(key##_at))

/* Every document that Lanai writes names its format and that format's version. */
json_object *document_create(const char *format, int version);

/* Of one on disk. json-c counts bytes in an int. */
enum { MAX_DOCUMENT_MEGABYTES = 1024 };

enum { DOCUMENT_DAMAGED, DOCUMENT_TOO_NEW };
/* The error's code is one of those. */
json_object *document_parse(const char *text, const char *format, int version, GError **error);
const char *document_text(json_object *document);

#endif
