/* SPDX-License-Identifier: GPL-2.0-or-later */

#include "service/fields.h"

static int64_t load_whole(const struct field *field, const void *at)
{
    if (field->size == sizeof(int64_t))
        return *(const int64_t *)at;
    if (field->size == sizeof(uint16_t))
        return *(const uint16_t *)at;
    return field->least < 0 ? (int64_t)*(const int32_t *)at : *(const uint32_t *)at;
}

static void store_whole(const struct field *field, void *at, int64_t value)
{
    value = CLAMP(value, field->least, field->most);
    if (field->size == sizeof(int64_t))
        *(int64_t *)at = value;
    else if (field->size == sizeof(uint16_t))
        *(uint16_t *)at = (uint16_t)value;
    else
        *(uint32_t *)at = (uint32_t)value;
}

json_object *fields_write(json_object *object, const struct field *fields, const void *source)
{
    for (const struct field *field = fields; field->key; field++) {
        const void *at = (const char *)source + field->offset;
        if (field->type == FIELD_TEXT && *(char *const *)at)
            put_text(object, field->key, *(char *const *)at);
        else if (field->type == FIELD_WORDS && *(char **const *)at)
            put_object(object, field->key, json_words(*(char **const *)at));
        else if (field->type == FIELD_FLAG && *(const bool *)at)
            put_flag(object, field->key, true);
        else if (field->type == FIELD_WHOLE && load_whole(field, at))
            put_integer(object, field->key, load_whole(field, at));
        else if (field->type == FIELD_REAL && *(const double *)at != 0)
            put_number(object, field->key, *(const double *)at);
    }
    return object;
}

void fields_read(const json_object *object, const struct field *fields, void *target)
{
    for (const struct field *field = fields; field->key; field++) {
        void *at = (char *)target + field->offset;
        switch (field->type) {
        case FIELD_TEXT:
            g_free(*(char **)at);
            *(char **)at = g_strdup(get_text(object, field->key));
            break;
        case FIELD_WORDS:
            g_strfreev(*(char ***)at);
            *(char ***)at = get_words(object, field->key);
            break;
        case FIELD_FLAG:
            *(bool *)at = get_flag(object, field->key);
            break;
        case FIELD_WHOLE:
            store_whole(field, at, get_integer(object, field->key));
            break;
        case FIELD_REAL:
            *(double *)at = get_number(object, field->key);
        }
    }
}
