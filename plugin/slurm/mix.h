/* SPDX-License-Identifier: GPL-2.0-or-later */

/* Fingerprints, by which a change to one of Slurm's records is noticed. */
#ifndef LANAI_PLUGIN_SLURM_MIX_H
#define LANAI_PLUGIN_SLURM_MIX_H

#include <stdint.h>

/* `hash` may be a plain number too. Its halves change places, so that a change to it and one to
 * `value` do not cancel out. */
static inline uint64_t mix(uint64_t hash, uint64_t value)
{
    return ((hash << 32 | hash >> 32) ^ value) * 0x9e3779b97f4a7c15 + 1;
}

static inline uint64_t mix_text(uint64_t hash, const char *text)
{
    for (; text && *text; text++)
        hash = mix(hash, (unsigned char)*text);
    return mix(hash, 0);
}

#endif
