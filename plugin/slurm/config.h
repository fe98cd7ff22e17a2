/* SPDX-License-Identifier: GPL-2.0-or-later */

/* Slurm's headers include the config.h that its own configure writes. None of its settings
 * changes the layout of a record that a plugin sees, so this one stands in for it. */
#ifndef LANAI_PLUGIN_SLURM_CONFIG_H
#define LANAI_PLUGIN_SLURM_CONFIG_H

/* Without it, Slurm's assertions refer to code that only its debug builds have. */
#define NDEBUG 1

#endif
