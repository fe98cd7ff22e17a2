/* SPDX-License-Identifier: GPL-2.0-or-later */

/* One request to the scheduler, and the actions that it can ask for. */
#ifndef LANAI_SERVICE_CALL_H
#define LANAI_SERVICE_CALL_H

#include "service/rights.h"
#include "service/service_private.h"

struct call {
    struct service *service;
    json_object *request, *reply;
    uid_t uid;
    const char *user;
    unsigned rights;
    GError **error;
    GBytes *whole_reply; /* if it is set, it stands in place of `reply` */
};

/* Fails the call, with words on who may, unless the caller has the right. */
bool call_may(struct call *call, enum right right);

/* Each returns whether it has done what was asked. */

/* views.c */
bool action_show(struct call *call);
/* Frees what was kept for later calls. */
void views_forget(struct service *service);

/* job_actions.c */
bool action_set_holds(struct call *call);
bool action_release_holds(struct call *call);
bool action_set_priority(struct call *call);
bool action_run(struct call *call);
bool action_intervene(struct call *call);

/* actions.c */
bool action_reload(struct call *call);
bool action_override(struct call *call);
bool action_pause(struct call *call);
bool action_reserve(struct call *call);
bool action_release_reservation(struct call *call);
bool action_import_usage(struct call *call);
bool action_hand_back(struct call *call);

#endif
