/* Making other people's text safe to print. */
#pragma once

#include "core/base/text.h"

/* Control characters, direction overrides and invalid UTF-8 become \xNN. */
void text_add_printable(Text *text, const char *string);
const char *text_printable(Arena *arena, const char *string);

/* A quoted JSON string. Invalid UTF-8 becomes U+FFFD. */
void text_add_json(Text *text, const char *string);
