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
#include <sys/param.h>

enum {
    LARGEST_FLEET_FILE = 64 << 20,
    LONGEST_LINE = 1000,
    MOST_GPUS = 1000,
    LINES_NAMED = 10
};

static const char *const makers_words[] = {"nvidia ", "tesla ", "grid ", "quadro ", "geforce ", "orin ("};

typedef struct {
    Arena *arena;
    Fleet *fleet;
    bool has_columns; /* so that a word alone on a line is a host's name */
    bool has_header;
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
    int driver = column_of(fields, "driver_version driver version");
    int capability = column_of(fields, "compute_cap");
    if (name < 0 || (driver < 0 && column_of(fields, "name gpu_name") < 0)) {
        return false;
    }
    reader->has_header = true;
    reader->driver_column = driver < 0 ? 0 : driver - name;
    reader->capability_column = capability < 0 ? 0 : capability - name;
    return true;
}

/* What tail, clush, pssh, Ansible, ssh and a shell's echo put between the hosts' answers when all is well. */
static bool is_between_answers(const FleetReader *reader, Arena *scratch, const char *line) {
    static const char *const successes[] = {"| CHANGED |", "| SUCCESS |", "[SUCCESS]", "Warning: Permanently added"};
    StringList words = text_split(scratch, line, " ,;\t");
    return !words.count || strchr("#=-*`", *line) || ARRAY_FIND(each, successes, strstr(line, *each)) ||
           text_matches("sep=?", line) ||
           (reader->has_columns && !strpbrk(line, ";\t") && (!strchr(line, ',') || strchr(line, '[')) &&
            (words.count == 1 || text_matches("([0-9]*)", last_word(line)) ||
             (words.count == 2 && text_matches("[Hh]ost* [Nn]ode*", words.items[0]) &&
              !text_ends_with(words.items[0], ":"))));
}

static const char *field_at(StringList fields, ptrdiff_t index) {
    return index >= 0 && (size_t)index < fields.count ? fields.items[index] : "";
}

static bool looks_like_a_driver(const char *field) {
    return text_matches("[3-9][0-9][0-9] [3-9][0-9][0-9].[0-9]*", last_word(field));
}

/* Without a header, the driver stands beside the name, or else anywhere. */
static const char *driver_field(const FleetReader *reader, StringList fields, ptrdiff_t name) {
    const char *places[] = {reader->driver_column ? field_at(fields, name + reader->driver_column) : "",
                            field_at(fields, name + 1), field_at(fields, name - 1)};
    const char **found = ARRAY_FIND(place, places, looks_like_a_driver(*place));
    if (reader->has_header && (!reader->driver_column || *places[0])) {
        return last_word(places[0]);
    }
    found = found ? found : LIST_FIND(field, fields, looks_like_a_driver(*field) && strchr(*field, '.'));
    return last_word(found ? *found : places[1]);
}

/* Returns NULL, or what is wrong with the line. */
static const char *read_gpu(FleetReader *reader, Arena *scratch, const char *line) {
    StringList fields = fields_of(scratch, line);
    const char **field = LIST_FIND(each, fields, makers_name(*each));
    field = field ? field
                  : LIST_FIND(each, fields, !isdigit((unsigned char)**each) && look_up(reader, without_host(*each)).sm);
    if (!field && is_between_answers(reader, scratch, line)) {
        return NULL;
    }
    if (!field || strstr(line, "NVIDIA-SMI")) {
        return text_format(scratch, "names no GPU, so that host is not checked: %s",
                           text_shortened(scratch, line, 100));
    }
    const char *name = makers_name(*field) ? makers_name(*field) : without_host(*field);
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

/* A file without a last line end runs into the next: "535.104.05name, driver_version". */
static size_t answer_length(const char *line) {
    for (const char *at = line; *at; at++) {
        if (at - line > 2 && isdigit((unsigned char)at[-1]) && (starts_a_name(at) || text_starts_with(at, "name,"))) {
            return (size_t)(at - line);
        }
    }
    return strlen(line);
}

static const char *read_line(FleetReader *reader, Arena *scratch, const char *line) {
    const char *flaw = strlen(line) > LONGEST_LINE ? "is too long to be one of nvidia-smi's" : NULL;
    for (size_t length = 0; *line && *line != '#' && !flaw; line += length) {
        length = answer_length(line);
        const char *answer = text_of_bytes(scratch, bytes_of(line, length));
        flaw = read_header(reader, scratch, answer) ? NULL : read_gpu(reader, scratch, answer);
    }
    return flaw;
}

/* The names are ASCII, so this also reads the UTF-16 that PowerShell saves. Each part of a joined file may have a byte
 * order mark. NULL, with errno set, on failure. */
static char *read_text(Arena *arena, FILE *file) {
    Text text = {.arena = arena};
    text_add_bytes(&text, bytes_of_string(" "));
    int last = 0;
    for (int letter = 0, count = 0; (letter = getc(file)) != EOF; last = letter ? letter : last) {
        if (++count > LARGEST_FLEET_FILE) {
            errno = EFBIG;
            return NULL;
        }
        char kept = (char)(letter == '\r' ? '\n' : letter);
        if (letter && !strchr("\xEF\xBB\xBF\xFE\xFF", letter) && !(letter == '\n' && last == '\r')) {
            text_add_bytes(&text, bytes_of(&kept, 1));
        }
    }
    return ferror(file) ? NULL : text.data;
}

bool fleet_add_file(Arena *arena, Fleet *fleet, const char *path, size_t *unread_lines) {
    SCOPED_ARENA(contents);
    FILE *file = strcmp(path, "-") == 0 ? stdin : fopen(path, "re");
    char *rest = file ? read_text(&contents, file) : NULL;
    int error = errno;
    if (file && file != stdin) {
        fclose(file);
    }
    if (!rest) {
        return !complain("%s cannot be read: %s", path,
                         error == EFBIG ? "it is over 64 MiB, which is the limit" : strerror(error));
    }
    Fleet own = {0};
    FleetReader reader = {arena, &own, .has_columns = strpbrk(rest, ",;\t")};
    size_t unread = 0;
    size_t number = 0;
    for (const char *line; (line = strsep(&rest, "\n")) && own.count <= MOST_GPUS && unread <= MOST_GPUS;) {
        SCOPED_ARENA(scratch);
        const char *flaw = read_line(&reader, &scratch, text_trim(&scratch, line));
        number++;
        if (flaw && ++unread <= LINES_NAMED) {
            complain("%s: line %zu %s", path, number, flaw);
        }
    }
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
    return own.count ||
           !complain(
               "%s names no GPU; it should hold the output of nvidia-smi --query-gpu=name,driver_version --format=csv",
               path);
}
