/* SPDX-License-Identifier: GPL-2.0-or-later */

/* Saved states: writing one, and answering from one in the scheduler's place. */
#include "cfgparse/files.h"
#include "service/scene.h"
#include "tools/command.h"

struct scene *scene_of_report(json_object *report, GError **error)
{
    if (get_object(report, "scene"))
        return scene_from_json(get_object(report, "scene"), error);
    fail(error,
         "that needs the whole queue, which only an admin has; run it as root, the SlurmUser "
         "or a user named in ADMIN1 to ADMIN3, or on a state that one of them saved with this "
         "release");
    return nullptr;
}

static bool answer_from_scene(json_object *report, const struct report_request *request,
                              GError **error)
{
    g_autoptr(scene_t) scene = scene_of_report(report, error);
    if (!scene)
        return false;
    struct engine *engine = scene_stage(scene, scene->policy);
    engine_step(engine, scene->now, STEP_WHOLE_PLAN);
    g_autoptr(snapshot_t) snapshot = engine_snapshot(engine, true);
    struct inquiry *inquiry = inquiry_create(snapshot, nullptr);
    report_put_answers(report, inquiry, request);
    inquiry_destroy(inquiry);
    engine_destroy(engine);
    return !get_text(report, "error") || fail(error, "%s", get_text(report, "error"));
}

static void keep_named_jobs(json_object *report, const char *array, char *const *ids)
{
    if (!ids || !get_object(report, array))
        return;
    json_object *kept = json_object_new_array();
    JSON_FOREACH (get_object(report, array), job)
        if (ids_name_job(ids, text_or(job, "id", "")))
            json_object_array_add(kept, json_object_get(job));
    json_object_object_add(report, array, kept);
}

json_object *answer_from_file(const char *path, json_object *document, GError **error)
{
    g_auto(report_request_t) request = report_request_read(document);
    g_autofree char *text = file_read_text(path, MAX_DOCUMENT_MEGABYTES, error);
    g_autoptr(json_object) report =
        text ? document_parse(text, REPORT_FORMAT, REPORT_VERSION, error) : nullptr;
    bool explains = request.sections & SECTION_EXPLANATIONS && get_object(report, "scene");
    if (report && (request.question || explains))
        answer_from_scene(report, &request, error);
    for (unsigned section = 1; !*error && section <= SECTION_SCENE; section <<= 1)
        if (!(request.sections & section))
            json_object_object_del(report, section_key(section));
        else if (section >= SECTION_CREDENTIALS && section < SECTION_SCENE
                 && section == request.sections && !get_object(report, section_key(section)))
            fail(error, "it was saved without its %s; save it again", section_key(section));
    if (*error) {
        g_prefix_error(error, "%s%s", text ? path : "", text ? ": " : "");
        return nullptr;
    }
    keep_named_jobs(report, "jobs", request.jobs);
    keep_named_jobs(report, "finished", request.jobs);
    if (request.node)
        keep_elements(report, "nodes", "name", request.node, true);
    /* Times are shown as that cluster's clocks had them. */
    if (get_text(report, "zone"))
        g_setenv("TZ", get_text(report, "zone"), true);
    return g_steal_pointer(&report);
}

bool save_snapshot(const char *path, struct snapshot *snapshot, const struct scene *scene,
                   GError **error)
{
    g_autoptr(inquiry_t) inquiry = inquiry_create(snapshot, nullptr);
    GString *rows = g_string_new(nullptr);
    g_autoptr(json_object) report =
        report_create(inquiry, &(struct report_request){SECTION_ALL}, rows);
    g_autoptr(table_t) jobs = table_read(g_string_free(rows, false), 0);
    put_object(report, "jobs", table_to_stream(jobs));
    put_text(report, "zone", g_time_zone_get_identifier(scene->zone));
    put_object(report, "scene", scene_to_json(scene));
    return write_file(path, document_text(report), 0666, error);
}
