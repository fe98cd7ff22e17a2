/* SPDX-License-Identifier: GPL-2.0-or-later */

/* Text from users and files, on its way to a person. */
#ifndef LANAI_MODEL_TEXT_H
#define LANAI_MODEL_TEXT_H

#include "model/units.h"

/* Valid UTF-8 with "?" for each control character, so that it cannot steer a terminal or forge
 * a log line. The caller frees it. */
char *text_printable(const char *text);

/* The pieces between any of the separators, without the empty ones. */
char **text_words(const char *text, const char *separators);

/* What follows a UTF-8 byte order mark, if there is one. */
const char *text_after_mark(const char *text);

/* As "%*.*f", but many times quicker; for tables of the whole queue. At most six decimals. */
void text_append_fixed(GString *text, double value, int width, int decimals);

#endif
