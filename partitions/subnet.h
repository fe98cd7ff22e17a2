/* SPDX-License-Identifier: GPL-2.0-or-later */

/* IPv4 and IPv6 addresses and subnets. */
#ifndef LANAI_PARTITIONS_SUBNET_H
#define LANAI_PARTITIONS_SUBNET_H

#include "model/units.h"

struct subnet {
    uint8_t bytes[16]; /* IPv4 is mapped into IPv6 */
    int bits;
};

/* "10.1.2.0/24", or one address. */
bool subnet_parse(const char *text, struct subnet *subnet);
bool subnet_holds(const struct subnet *subnet, const struct subnet *address);

#endif
