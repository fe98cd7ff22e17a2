/* SPDX-License-Identifier: GPL-2.0-or-later */

#include "cfgparse/syntax.h"

#include <string.h>

#include "model/text.h"

enum { MAX_LINES = 1'000'000, MAX_BRACKET_DEPTH = 32 };

static void clear_line(void *data)
{
    g_free(((struct line *)data)->text);
}

/* One line of the file, with every kind of blank as a space. Returns where the next begins. */
static const char *take_line(const char *text, GString *line)
{
    g_string_truncate(line, 0);
    for (; *text && *text != '\n' && *text != '\r'; text = g_utf8_next_char(text)) {
        if (g_ascii_isgraph(*text)) {
            g_string_append_c(line, *text);
            continue;
        }
        gunichar character = g_utf8_get_char(text);
        g_string_append_unichar(line, g_unichar_isgraph(character) ? character : ' ');
    }
    text += *text == '\r';
    return text + (*text == '\n');
}

/* Steps over a quoted stretch, or else over one character. A lone quote is only a character. */
static const char *step(const char *at)
{
    const char *close = *at == '"' || *at == '\'' ? strchr(at + 1, *at) : nullptr;
    return (close ? close : at) + 1;
}

/* It would pair with the next quote on a line that has more. */
static bool has_lone_quote(const char *text)
{
    for (const char *at = text; *at; at = step(at))
        if ((*at == '"' || *at == '\'') && step(at) == at + 1)
            return true;
    return false;
}

static void cut_comment(char *text)
{
    const char *at = text;
    while (*at && *at != '#')
        at = step(at);
    text[at - text] = '\0';
    g_strchomp(text);
}

static char *unquoted(const char *start, const char *end)
{
    char *text = g_strstrip(g_strndup(start, end - start));
    size_t length = strlen(text);
    if (length >= 2 && step(text) == text + length) {
        text[0] = text[length - 1] = ' ';
        g_strstrip(text);
    }
    return text;
}

/* "#INCLUDE path". In lower case and with more words after it, it is an ordinary comment. */
static char *included_path(char *text)
{
    static const char directive[] = "#INCLUDE ";
    text += strspn(text, " ");
    if (g_ascii_strncasecmp(text, directive, strlen(directive)) != 0)
        return nullptr;
    g_autofree char *rest = g_strchug(g_strdup(text + strlen(directive)));
    cut_comment(rest);
    bool is_prose = !g_str_has_prefix(text, directive) && strchr(rest, ' ') && *step(rest);
    return is_prose ? nullptr : unquoted(rest, rest + strlen(rest));
}

GArray *syntax_lines(const char *text, const char *file, GPtrArray *findings)
{
    GArray *lines = g_array_new(false, false, sizeof(struct line));
    g_array_set_clear_func(lines, clear_line);
    g_autofree char *valid = g_utf8_make_valid(text_after_mark(text), -1);
    g_autoptr(GString) piece = g_string_new(nullptr);
    g_autoptr(GString) joined = g_string_new(nullptr);
    struct line line = {};
    int number = 0;
    for (const char *at = valid; *at;) {
        at = take_line(at, piece);
        if (++number > MAX_LINES) {
            findings_add(findings, SEVERITY_ERROR, (struct source){file},
                         "it has more than the limit of %d lines", MAX_LINES);
            return g_array_set_size(lines, 0);
        }
        if (!joined->len)
            line = (struct line){number, included_path(piece->str), false, piece->str[0] == ' '};
        line.is_include = line.text != nullptr;
        cut_comment(piece->str);
        g_string_append(joined, piece->str);
        bool continues = g_str_has_suffix(joined->str, "\\");
        if (continues)
            joined->str[joined->len - 1] = ' ';
        /* A comment between continued lines does not end them. */
        if (*at
            && (continues
                || (joined->len && piece->len && !piece->str[0] && strlen(piece->str + 1))))
            continue;
        if (joined->len > MAX_LINE_BYTES)
            findings_add(findings, SEVERITY_ERROR, (struct source){file, line.number},
                         "the line is longer than the limit of %d bytes", MAX_LINE_BYTES);
        else if (*g_strstrip(joined->str))
            line.text = g_strdup(joined->str);
        if (line.text)
            g_array_append_val(lines, line);
        g_string_truncate(joined, 0);
    }
    return lines;
}

void assignment_clear(struct assignment *assignment)
{
    g_free(assignment->name);
    g_free(assignment->indexes[0]);
    g_free(assignment->indexes[1]);
    g_free(assignment->value);
    *assignment = (struct assignment){};
}

static const char *skip_blanks(const char *at)
{
    return at + strspn(at, " ");
}

/* What follows the bracket that matches the one at `at`, or null. Without the bound on depth, a
 * line of open brackets would be read to its end from each of them. */
static const char *after_brackets(const char *at)
{
    for (int depth = 0; *at && depth <= MAX_BRACKET_DEPTH; at = step(at))
        if ((depth += (*at == '[') - (*at == ']')) == 0)
            return at + 1;
    return nullptr;
}

/* Reads up to the value and returns where that begins, or null. */
static const char *read_head(const char *text, struct assignment *assignment, GError **error)
{
    const char *at = text;
    while (g_ascii_isalnum(*at) || *at == '_' || *at == '.')
        at++;
    assignment->name = g_strndup(text, at - text);
    for (int i = 0; i < 2 && *assignment->name; i++) {
        /* "RESERVATIONQOSLIST [ALL]" gives a value, but "USERCFG [bob] ..." an index. */
        const char *open = skip_blanks(at), *end = *open == '[' ? after_brackets(open) : nullptr;
        bool opens_record = at - text > 3 && !g_ascii_strncasecmp(at - 3, "CFG", 3);
        if (*open != '[' || (open != at && !opens_record && end && !*end))
            break;
        if (!end) {
            fail(error, "the '[' after %s has no ']'", assignment->name);
            return nullptr;
        }
        assignment->indexes[i] = g_strstrip(g_strndup(open + 1, end - open - 2));
        if (has_lone_quote(assignment->indexes[i])) {
            fail(error, "the brackets after %s have a quote that is not closed", assignment->name);
            return nullptr;
        }
        at = end;
    }
    const char *sign = skip_blanks(at);
    if (*assignment->name && (*sign == '<' || *sign == '>')) {
        assignment->operation = '=';
        return sign;
    }
    bool compound = (*sign == '+' || *sign == '-') && sign[1] == '=';
    if (*assignment->name && (compound || *sign == '=')) {
        assignment->operation = *sign;
        assignment->spaced = sign != at || (sign[1 + compound] == ' ');
        return sign + 1 + compound;
    }
    if (*assignment->name && (!*at || *at == ' '))
        return at;
    fail(error,
         "expected a name, as in NAME value or NAMECFG[index] ATTRIBUTE=value, but found '%.40s'",
         text);
    return nullptr;
}

bool syntax_read_parameter(const char *text, struct assignment *assignment, GError **error)
{
    const char *value = read_head(text, assignment, error);
    if (value)
        assignment->value = unquoted(value, value + strlen(value));
    return value != nullptr;
}

static bool begins_attribute(const char *at)
{
    g_auto(assignment_t) next = {};
    return g_ascii_isalpha(*at) && read_head(at, &next, nullptr) && next.operation;
}

bool syntax_read_attribute(const char **cursor, struct assignment *assignment, GError **error)
{
    const char *value = read_head(*cursor, assignment, error);
    const char *end = value ? value : *cursor + strcspn(*cursor, " ");
    while (*end && !(*end == ' ' && begins_attribute(end + 1)))
        end = step(end);
    *cursor = skip_blanks(end);
    if (!value)
        return false;
    if (!assignment->operation)
        return fail(error, "%s has no '='; write %s=value", assignment->name, assignment->name);
    assignment->value = unquoted(value, end);
    assignment->spaced &= *assignment->value != '\0';
    return true;
}

static bool reads_back_bare(const char *value)
{
    const char *bracketed = *value == '[' ? after_brackets(value) : "";
    if (!bracketed || *bracketed || *value == '=' || g_str_has_prefix(value, "+=")
        || g_str_has_prefix(value, "-=") || g_str_has_suffix(value, "\\") || has_lone_quote(value)
        || (*value && value[1] && !*step(value)))
        return false;
    for (const char *at = value; *at; at = step(at))
        if (*at == '#' || (*at == ' ' && begins_attribute(at + 1)))
            return false;
    return true;
}

const char *syntax_quote_for(const char *value)
{
    const char *quote = !strchr(value, '"') ? "\"" : !strchr(value, '\'') ? "'" : nullptr;
    return (!quote || !strchr(value, ' ')) && reads_back_bare(value) ? "" : quote;
}
