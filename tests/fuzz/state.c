/* SPDX-License-Identifier: GPL-2.0-or-later */

/* state.json, policy.json, or a report for --state. */
#include "service/state.h"

#include "service/policy_json.h"
#include "service/report.h"
#include "service/scene.h"
#include "service/table.h"
#include "tests/fuzz/fuzz.h"

/* Near the time of the samples. */
enum { NOW = 1704070800 };

/* Steps the engine, shows all of it, and requires that what it saves can be read. */
static void exercise(struct engine *engine, seconds_t now)
{
    engine_step(engine, now, STEP_WHOLE_PLAN);
    g_autoptr(snapshot_t) snapshot = engine_snapshot(engine, true);
    struct inquiry *inquiry = inquiry_create(snapshot, nullptr);
    g_autoptr(GString) rows = g_string_new(nullptr);
    /* A scene is staged with no history. */
    unsigned sections =
        (SECTION_ALL | SECTION_EXPLANATIONS | SECTION_LIKELY_STARTS)
        & ~(snapshot->history ? 0 : SECTION_NODES | SECTION_FINISHED | SECTION_STATISTICS);
    json_object_put(report_create(
        inquiry, &(struct report_request){sections, (char *[]){"1", "2", "3", "4", nullptr}},
        rows));
    inquiry_destroy(inquiry);
    g_autoptr(memory_t) memory = engine_remember(engine);
    g_autoptr(json_object) saved = state_to_json(memory);
    g_autoptr(GError) error = nullptr;
    REQUIRE(state_file.is_whole(saved, &error), "it would not open again: %s", error->message);
    engine_destroy(engine);
}

static void restart_with(const struct policy *policy, struct memory *memory)
{
    g_autoptr(GTimeZone) zone = g_time_zone_new_utc();
    struct engine *engine = engine_create(policy, zone);
    engine_keep_history(engine);
    if (memory)
        engine_recall(engine, memory);
    struct changes changes;
    changes_init(&changes);
    describe_site(&changes, NOW);
    changes_apply(&changes, engine, NOW);
    changes_clear(&changes);
    exercise(engine, NOW);
}

static void read_report(json_object *report)
{
    g_autoptr(table_t) table = table_from_json(get_object(report, "jobs"));
    json_object_put(table_to_json(table));
    json_object *object = get_object(report, "scene");
    if (!json_object_is_type(object, json_type_object))
        return;
    /* GLib would read the file that it names. */
    put_text(object, "zone", "UTC");
    g_autoptr(scene_t) scene = scene_from_json(object, nullptr);
    if (scene)
        exercise(scene_stage(scene, scene->policy), scene->now);
}

void fuzz_state(const char *input, size_t)
{
    g_autoptr(json_object) state = document_parse(input, state_file.format, state_file.version,
                                                  nullptr),
                           texts = state ? nullptr
                                         : document_parse(input, policy_file.format,
                                                          policy_file.version, nullptr),
                           report = state || texts ? nullptr
                                                   : document_parse(input, REPORT_FORMAT,
                                                                    REPORT_VERSION, nullptr);
    g_autoptr(memory_t) memory = state ? state_from_json(state, nullptr) : nullptr;
    g_autoptr(policy_t) policy = texts ? policy_from_texts(texts, nullptr) : nullptr;
    if (memory || policy)
        restart_with(policy ? policy : busy_policy(), memory);
    if (report)
        read_report(report);
}
