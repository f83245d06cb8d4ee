#include "core/base/escape.h"

typedef struct {
    uint32_t code;
    size_t length;
    bool valid;
} Character;

/* mbrtowc would follow the host's locale, which is often "C". */
static Character next_character(const char *string) {
    static const uint32_t least_code[] = {0, 0, 0x80, 0x800, 0x10000};
    const uint8_t *bytes = (const uint8_t *)string;
    const Character invalid = {0xFFFD, 1, false};
    if (bytes[0] < 0x80) {
        return (Character){bytes[0], 1, true};
    }
    if (bytes[0] < 0xC0 || bytes[0] > 0xF4) {
        return invalid;
    }
    size_t length = 2 + (size_t)(bytes[0] >= 0xE0) + (size_t)(bytes[0] >= 0xF0);
    uint32_t code = bytes[0] & (0x7FU >> length);
    for (size_t i = 1; i < length; i++) {
        if ((bytes[i] & 0xC0) != 0x80) {
            return invalid;
        }
        code = code << 6 | (bytes[i] & 0x3F);
    }
    bool surrogate = code >= 0xD800 && code <= 0xDFFF;
    return code < least_code[length] || code > 0x10FFFF || surrogate ? invalid : (Character){code, length, true};
}

static bool is_printable(Character character) {
    uint32_t code = character.code;
    bool control = code < 0x20 || (code >= 0x7F && code <= 0x9F);
    bool reorders_the_line = (code >= 0x2028 && code <= 0x202E) || (code >= 0x2066 && code <= 0x2069);
    return character.valid && !control && !reorders_the_line;
}

/* `also_escaped` lists ASCII characters that get a backslash. */
static void add_escaped(Text *text, const char *string, const char *also_escaped, bool json) {
    while (*string) {
        Character character = next_character(string);
        if (is_printable(character)) {
            if (strchr(also_escaped, *string)) {
                text_add_bytes(text, bytes_of_string("\\"));
            }
            text_add_bytes(text, bytes_of(string, character.length));
        } else if (json) {
            text_add(text, "\\u%04x", character.code);
        } else {
            for (size_t i = 0; i < character.length; i++) {
                text_add(text, "\\x%02x", (uint8_t)string[i]);
            }
        }
        string += character.length;
    }
}

void text_add_printable(Text *text, const char *string) {
    add_escaped(text, string, "", false);
}

const char *text_printable(Arena *arena, const char *string) {
    Text text = {.arena = arena};
    text_add_printable(&text, string);
    return text_string(&text);
}

void text_add_json(Text *text, const char *string) {
    text_add_bytes(text, bytes_of_string("\""));
    add_escaped(text, string, "\"\\", true);
    text_add_bytes(text, bytes_of_string("\""));
}

const char *text_shell_quote(Arena *arena, const char *string) {
    static const char plain[] = "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789_-+=/.,:@%";
    if (*string && string[strspn(string, plain)] == '\0') {
        return string;
    }
    Text text = {.arena = arena};
    if (strcmp(text_printable(arena, string), string) != 0) {
        text_add(&text, "$'");
        add_escaped(&text, string, "'\\", false);
    } else {
        text_add(&text, "'");
        for (const char *letter = string; *letter; letter++) {
            text_add_bytes(&text, *letter == '\'' ? bytes_of_string("'\\''") : bytes_of(letter, 1));
        }
    }
    text_add(&text, "'");
    return text_string(&text);
}
