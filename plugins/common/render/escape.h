/*
 * Adds users' text so that it stays text. The result is always valid UTF-8: a byte that is not
 * becomes U+FFFD in formats for programs, and \xNN in those for people.
 */
#ifndef COMMON_RENDER_ESCAPE_H
#define COMMON_RENDER_ESCAPE_H

#include "common/render/write.h"

void escape_utf8(struct buffer *text, const char *string);
/* With its quotes. NULL gives null. */
void escape_json(struct buffer *text, const char *string);
void escape_json_bytes(struct buffer *text, const char *bytes, size_t size);
/* One line that moves no cursor and sets no mode or writing direction. */
void escape_terminal(struct buffer *text, const char *string);
/* For XML and HTML, in elements and quoted attributes. */
void escape_xml(struct buffer *text, const char *string);
/* One line, fit for a table's cell, that makes no markup, link or mention. */
void escape_markdown(struct buffer *text, const char *string);
/* An RFC 4180 field. What a spreadsheet would take for a formula gets a ' in front. */
void escape_csv(struct buffer *text, const char *string);

#endif
