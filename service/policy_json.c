/* SPDX-License-Identifier: GPL-2.0-or-later */

#include "service/policy_json.h"

#include "cfgparse/load.h"

static bool is_whole(json_object *document, GError **error)
{
    g_autoptr(policy_t) policy = policy_from_texts(document, error);
    return policy != nullptr;
}

const struct stored_file policy_file = {"policy.json", "lanai-policy", 1, is_whole};

void policy_put_texts(json_object *object, const struct policy *policy)
{
    put_text(object, "path", policy->path);
    json_object *files = put_object(object, "files", json_object_new_array());
    GHashTableIter iterator;
    g_hash_table_iter_init(&iterator, policy->texts);
    for (void *name, *text; g_hash_table_iter_next(&iterator, &name, &text);) {
        json_object *file = append_object(files);
        put_text(file, "path", name);
        put_text(file, "text", text);
    }
}

struct policy *policy_from_texts(json_object *object, GError **error)
{
    g_autoptr(GHashTable) texts = policy_texts_create();
    g_autoptr(GPtrArray) findings = findings_create();
    JSON_FOREACH (get_object(object, "files"), file)
        if (get_text(file, "path") && get_text(file, "text"))
            g_hash_table_insert(texts, g_strdup(get_text(file, "path")),
                                g_strdup(get_text(file, "text")));
    struct policy *policy = policy_load_texts(get_text(object, "path"), texts, findings);
    g_autofree char *problem =
        policy ? nullptr : finding_text(findings_first(findings, SEVERITY_ERROR));
    if (problem)
        fail(error, "the saved policy does not load: %s", problem);
    return policy;
}
