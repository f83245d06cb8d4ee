/* The output of `nvidia-smi --query-gpu=name,driver_version --format=csv` from many hosts, as people save and join it.
 */
#include "cli/check/fleet.h"
#include "cli/check/inventory.h"
#include "cli/commands.h"
#include "core/knowledge/gpu_names.h"

#include <ctype.h>
#include <errno.h>
#include <search.h>
#include <stdio.h>

enum {
    LARGEST_FLEET_FILE = 64 << 20,
    LONGEST_LINE = 4000,
    MOST_GPUS = 1000,
    LINES_NAMED = 10
};

static const char *const makers_words[] = {"nvidia ", "tesla ", "grid ", "quadro ", "geforce ", "orin ("};

typedef struct {
    Arena *arena;
    Fleet *fleet;
    bool has_columns; /* so that a word alone on a line is a host's name */
    size_t line;      /* counted from 1 */
    size_t host_line; /* of a host that has not yet answered, or 0 */
    size_t unread;
    const char *path;
    int driver_column; /* counted from the name's; 0 if there is none */
    int capability_column;
    void *names; /* those that were looked up, which is slow */
} FleetReader;

typedef struct {
    const char *typed;
    Gpu gpu;
} KnownName;

static int compare_names(const void *left, const void *right) {
    return strcmp(((const KnownName *)left)->typed, ((const KnownName *)right)->typed);
}

static Gpu look_up(FleetReader *reader, const char *typed) {
    KnownName **known = (KnownName **)tfind(&(KnownName){.typed = typed}, &reader->names, compare_names);
    if (known) {
        return (*known)->gpu;
    }
    SCOPED_ARENA(scratch);
    KnownName name = {text_copy(reader->arena, typed), product_named(&scratch, typed)};
    name.gpu.name = name.gpu.name ? text_copy(reader->arena, name.gpu.name) : NULL;
    tsearch(arena_copy(reader->arena, &name, sizeof name), &reader->names, compare_names);
    return name.gpu;
}

static bool starts_a_name(const char *text) {
    return ARRAY_FIND(word, makers_words, strncasecmp(text, *word, strlen(*word)) == 0);
}

/* The name in a field, without what pdsh, grep or uniq -c put before it; NULL if no maker's word shows one. */
static const char *makers_name(const char *field) {
    for (const char *at = field; *at; at++) {
        if ((at == field || strchr(" :]", at[-1])) && starts_a_name(at)) {
            return at;
        }
    }
    return NULL;
}

static const char *without_host(const char *field) {
    const char *colon = strrchr(field, ':');
    return colon ? colon + 1 + strspn(colon + 1, " ") : field;
}

static const char *last_word(const char *field) {
    const char *space = strrchr(field, ' ');
    return without_host(space ? space + 1 : field);
}

/* An empty field keeps its place. */
static StringList fields_of(Arena *arena, const char *line) {
    StringList fields = {0};
    char *rest = text_copy(arena, line);
    for (const char *field; (field = strsep(&rest, ",;\t|"));) {
        LIST_PUSH(arena, &fields, text_join(arena, text_split(arena, field, "\" \xC2\xA0"), " "));
    }
    return fields;
}

static int column_of(StringList fields, const char *words) {
    const char **found = LIST_FIND(field, fields, text_has_word(words, last_word(*field)));
    return found ? (int)(found - fields.items) : -1;
}

static bool read_header(FleetReader *reader, Arena *scratch, const char *line) {
    StringList fields = fields_of(scratch, text_lower(scratch, line));
    int name = column_of(fields, "name gpu_name gpu");
    const char **named = LIST_FIND(field, fields, strstr(*field, "driver"));
    int driver = named ? (int)(named - fields.items) : -1;
    int capability = column_of(fields, "compute_cap");
    if (name < 0 || (driver < 0 && column_of(fields, "name gpu_name") < 0)) {
        return false;
    }
    reader->driver_column = driver < 0 ? 0 : driver - name;
    reader->capability_column = capability < 0 ? 0 : capability - name;
    return true;
}

/* Rules, prompts and ssh's chatter. */
static bool says_nothing(const char *line) {
    return !line[strspn(line, " \t,;|:=-*`\"")] || strstr(line, "--query-gpu") ||
           strstr(line, "Warning: Permanently added") || text_matches("sep=? ```*", line);
}

/* What tail, clush, pssh, Ansible or a shell's echo put before a host's answer. */
static bool names_a_host(const FleetReader *reader, Arena *scratch, const char *line) {
    static const char *const successes[] = {"| CHANGED |", "| SUCCESS |", "[SUCCESS]", "==>"};
    StringList words = text_split(scratch, line, " =*`");
    words = LIST_FILTER(scratch, word, words,
                        (*word)[strspn(*word, "-")] && !text_matches("([0-9]*) [Hh]ost [Nn]ode", *word));
    return ARRAY_FIND(each, successes, strstr(line, *each)) ||
           (reader->has_columns && words.count == 1 && (!strpbrk(line, ",;\t") || strchr(line, '[')) &&
            !text_has_word("killed terminated timeout aborted error failed", text_lower(scratch, words.items[0])));
}

static void report(FleetReader *reader, size_t line, const char *flaw) {
    if (++reader->unread <= LINES_NAMED) {
        complain("%s: line %zu %s", reader->path, line, flaw);
    }
}

static void end_host(FleetReader *reader) {
    if (reader->host_line) {
        report(reader, reader->host_line, "names no GPU and none follows it, so that host is not checked");
    }
    reader->host_line = 0;
}

static const char *field_at(StringList fields, ptrdiff_t index) {
    return index >= 0 && (size_t)index < fields.count ? fields.items[index] : "";
}

static bool looks_like_a_driver(const char *field) {
    return text_matches("[3-9][0-9][0-9] [3-9][0-9][0-9].[0-9]*", last_word(field));
}

/* Where the header says, or beside the name, or else anywhere: joined files need not have the same columns. */
static const char *driver_field(const FleetReader *reader, StringList fields, ptrdiff_t name) {
    const char *places[] = {reader->driver_column ? field_at(fields, name + reader->driver_column) : "",
                            field_at(fields, name + 1), field_at(fields, name - 1)};
    const char **found = ARRAY_FIND(place, places, looks_like_a_driver(*place));
    found = found ? found : LIST_FIND(field, fields, looks_like_a_driver(*field) && strchr(*field, '.'));
    if (found) {
        return last_word(*found);
    }
    return reader->driver_column || fields.count != 2 || reader->capability_column ? places[0] : places[1];
}

/* Without a maker's word, a host may be named like a GPU, and then stands first. */
static const char *name_in(FleetReader *reader, const char *field) {
    const char *names[] = {without_host(field), strchr(field, ' ') ? strchr(field, ' ') + 1 : ""};
    const char **found = ARRAY_FIND(name, names, isalpha((unsigned char)**name) && look_up(reader, *name).sm);
    return found ? *found : NULL;
}

/* Returns NULL, or what is wrong with the line. */
static const char *read_gpu(FleetReader *reader, Arena *scratch, const char *line) {
    StringList fields = fields_of(scratch, line);
    const char **field = LIST_FIND(each, fields, makers_name(*each));
    for (size_t i = fields.count; !field && i-- > 0;) {
        field = name_in(reader, fields.items[i]) ? &fields.items[i] : NULL;
    }
    bool is_a_word_alone = fields.count == 1 && !makers_name(line);
    if ((!field || is_a_word_alone) && names_a_host(reader, scratch, line)) {
        end_host(reader);
        reader->host_line = reader->line;
        return NULL;
    }
    reader->host_line = 0;
    if (!field || strstr(line, "NVIDIA-SMI")) {
        return text_format(scratch, "names no GPU, so that host is not checked: %s",
                           text_shortened(scratch, line, 100));
    }
    const char *name = makers_name(*field) ? makers_name(*field) : name_in(reader, *field);
    FleetGpu given = {.gpu = look_up(reader, name)};
    if (!given.gpu.sm && reader->capability_column) {
        given.gpu = gpu_named(reader->arena, field_at(fields, field - fields.items + reader->capability_column));
        given.gpu.name = text_copy(reader->arena, name);
    }
    if (!given.gpu.sm) {
        return text_format(scratch, "is not checked: %s, which can be a column of this file",
                           gpu_refusal(scratch, name));
    }
    const char *driver = driver_field(reader, fields, field - fields.items);
    given.driver = looks_like_a_driver(driver) ? driver_named(scratch, driver, given.gpu) : given.driver;
    if (!given.driver.text && *driver && !strstr(driver, "N/A")) {
        return text_format(scratch, "is not checked: '%s' is not a driver's version, such as 535.104.05", driver);
    }
    if (!LIST_FIND(known, *reader->fleet,
                   known->gpu.name == given.gpu.name &&
                       version_compare(known->driver.release, given.driver.release) == 0)) {
        given.driver.text = given.driver.text ? text_copy(reader->arena, given.driver.text) : NULL;
        LIST_PUSH(reader->arena, reader->fleet, given);
    }
    return NULL;
}

/* Answers run together where a file lacks its last line end, or a shell or Ansible has joined the lines. */
static size_t answer_length(const char *line) {
    bool has_name = text_starts_with(line, "name,");
    bool has_driver = false;
    for (const char *at = line; *at; at++) {
        bool starts = starts_a_name(at) || text_starts_with(at, "name,");
        if (text_starts_with(at, "\\n")) {
            return (size_t)(at - line);
        }
        if (starts && has_name && at > line && (has_driver || isdigit((unsigned char)at[-1]))) {
            return (size_t)(at - line);
        }
        has_name |= starts;
        has_driver |= has_name && (text_starts_with(at, "driver_version") ||
                                   (*at == '.' && at - line > 3 && strspn(at - 3, "0123456789") == 3));
    }
    return strlen(line);
}

static void read_line(FleetReader *reader, Arena *scratch, const char *line) {
    reader->line++;
    if (strlen(line) > LONGEST_LINE) {
        report(reader, reader->line, "is too long to be one of nvidia-smi's");
        return;
    }
    for (size_t length = 0; *line != '#' && !says_nothing(line); line += length) {
        length = answer_length(line);
        const char *answer = text_trim(scratch, text_of_bytes(scratch, bytes_of(line, length)));
        const char *flaw =
            says_nothing(answer) || read_header(reader, scratch, answer) ? NULL : read_gpu(reader, scratch, answer);
        length += text_starts_with(line + length, "\\n") ? strlen("\\n") : 0;
        if (flaw) {
            report(reader, reader->line, flaw);
        }
    }
}

/* The names are ASCII, so this also reads the UTF-16 that PowerShell saves. Each part of a joined file may have a byte
 * order mark. NULL, with errno set, on failure. */
static char *read_text(Arena *arena, FILE *file) {
    Text text = {.arena = arena};
    text_add_bytes(&text, bytes_of_string(" "));
    int last = 0;
    bool is_in_escape = false;
    for (int letter = 0, count = 0; (letter = getc(file)) != EOF; last = letter ? letter : last) {
        if (++count > LARGEST_FLEET_FILE) {
            errno = EFBIG;
            return NULL;
        }
        /* A terminal's colours. */
        is_in_escape = letter == '\033' || (is_in_escape && last != 'm' && letter != '\n');
        char kept = (char)(letter == '\r' ? '\n' : letter);
        if (letter && !is_in_escape && !strchr("\xEF\xBB\xBF\xFE\xFF", letter) && !(letter == '\n' && last == '\r')) {
            text_add_bytes(&text, bytes_of(&kept, 1));
        }
    }
    return ferror(file) ? NULL : text.data;
}

bool fleet_add_file(Arena *arena, Fleet *fleet, const char *path, size_t *unread_lines) {
    SCOPED_ARENA(contents);
    bool is_piped = strcmp(path, "-") == 0;
    FILE *file = is_piped ? NULL : fopen(path, "re");
    char *rest = is_piped || file ? read_text(&contents, is_piped ? stdin : file) : NULL;
    int error = errno;
    if (file) {
        fclose(file);
    }
    if (!rest) {
        return !complain("%s cannot be read: %s", path,
                         error == EFBIG ? "it is over 64 MiB, which is the limit" : strerror(error));
    }
    Fleet own = {0};
    FleetReader reader = {arena, &own, .has_columns = strpbrk(rest, ",;\t"), .path = path};
    for (const char *line; (line = strsep(&rest, "\n")) && own.count <= MOST_GPUS && reader.unread <= MOST_GPUS;) {
        SCOPED_ARENA(scratch);
        read_line(&reader, &scratch, text_trim(&scratch, line));
    }
    end_host(&reader);
    size_t unread = reader.unread;
    tdestroy(reader.names, keep_item);
    if (own.count > MOST_GPUS || unread > MOST_GPUS) {
        return !complain("%s has more than %d %s, which is the limit", path, MOST_GPUS,
                         unread > MOST_GPUS ? "lines that cannot be read" : "different pairs of GPU and driver");
    }
    if (unread > LINES_NAMED) {
        complain("%s: %s cannot be read either", path, text_count(arena, unread - LINES_NAMED, "more line"));
    }
    *unread_lines += unread;
    LIST_APPEND(arena, fleet, own)
    return own.count || !complain("%s names no GPU that could be read; it should hold the output of nvidia-smi "
                                  "--query-gpu=name,driver_version --format=csv",
                                  path);
}
