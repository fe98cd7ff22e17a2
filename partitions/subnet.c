/* SPDX-License-Identifier: GPL-2.0-or-later */

#include "partitions/subnet.h"

#include <arpa/inet.h>

bool subnet_parse(const char *text, struct subnet *subnet)
{
    g_auto(GStrv) halves = g_strsplit(text, "/", 2);
    *subnet = (struct subnet){{[10] = 0xff, [11] = 0xff}};
    if (!halves[0])
        return false;
    bool is_short = inet_pton(AF_INET, halves[0], subnet->bytes + 12) == 1;
    guint64 width = is_short ? 32 : 128, bits = width;
    if ((!is_short && inet_pton(AF_INET6, halves[0], subnet->bytes) != 1)
        || (halves[1] && !g_ascii_string_to_unsigned(halves[1], 10, 0, width, &bits, nullptr)))
        return false;
    subnet->bits = (int)(128 - width + bits);
    return true;
}

bool subnet_holds(const struct subnet *subnet, const struct subnet *address)
{
    for (int bit = 0; bit < subnet->bits; bit++)
        if ((subnet->bytes[bit / 8] ^ address->bytes[bit / 8]) & 0x80 >> bit % 8)
            return false;
    return true;
}
