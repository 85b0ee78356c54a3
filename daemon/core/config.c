#include "core/config.h"

#include <ctype.h>
#include <grp.h>
#include <ini.h>
#include <math.h>
#include <pwd.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "machine.h"

/* The rest of the machine's memory is for the daemon itself, and for everything else. */
enum {
    USUAL_MEMORY_PERCENT = 85,
    USUAL_WORKER_IDLE_SECONDS = 300,
    USUAL_HANG_SECONDS = 60,
    USUAL_JOBS = 65536,
    USUAL_CONNECTIONS = 4096
};

enum value_kind {
    VALUE_COUNT,
    VALUE_BYTES,
    VALUE_HOST_BYTES,
    VALUE_GROUP
};

struct key {
    const char *name;
    size_t offset;
    enum value_kind kind;
    uint64_t lowest, highest; /* of a count */
};

#define KEY(type, name, ...) \
    { #name, offsetof(struct type, name), .kind = __VA_ARGS__ }

static const struct key daemon_keys[] = {
    KEY(config, threads, VALUE_COUNT, 1, MAX_THREADS),
    KEY(config, memory, VALUE_HOST_BYTES),
    KEY(config, device_memory, VALUE_BYTES),
    KEY(config, hang_seconds, VALUE_COUNT, 1, 86400),
    KEY(config, worker_idle_seconds, VALUE_COUNT, 1, INT32_MAX),
    KEY(config, group, VALUE_GROUP),
    {0},
};

static const struct key quota_keys[] = {
    KEY(quota, shared_memory, VALUE_HOST_BYTES),
    KEY(quota, workspace, VALUE_HOST_BYTES),
    KEY(quota, device_memory, VALUE_BYTES),
    KEY(quota, jobs, VALUE_COUNT, 0, UINT32_MAX),
    KEY(quota, connections, VALUE_COUNT, 0, UINT32_MAX),
    KEY(quota, weight, VALUE_COUNT, 1, MAX_WEIGHT),
    {0},
};

static uint64_t *field_of(void *section, const struct key *key) {
    return (uint64_t *)((char *)section + key->offset);
}

static void unset_all(void *section, const struct key *keys) {
    for (; keys->name; keys++)
        *field_of(section, keys) = CONFIG_UNSET;
}

static bool parse_count(const char *text, uint64_t *count) {
    char *end;
    *count = strtoull(text, &end, 10);
    return isdigit((unsigned char)*text) && !*end && *count < CONFIG_UNSET;
}

/* "512M", "1.5 GiB", "2gb", or where `whole` is not 0, "25%". Units are powers of 1024. */
static bool parse_bytes(const char *text, uint64_t whole, uint64_t *bytes) {
    static const char units[] = "KMGT";
    char *rest;
    double value = strtod(text, &rest);
    rest += strspn(rest, " \t");
    const char *unit = *rest ? strchr(units, toupper((unsigned char)*rest)) : NULL;
    if (unit) {
        value = ldexp(value, 10 * (int)(unit - units + 1));
        rest += 1 + (tolower((unsigned char)rest[1]) == 'i');
    } else if (*rest == '%' && whole && value <= 100) {
        value *= (double)whole / 100;
        rest++;
    }
    bool valid =
        isdigit((unsigned char)*text) && value < 0x1p62 && (!*rest || strcasecmp(rest, "b") == 0);
    *bytes = valid ? (uint64_t)value : 0;
    return valid;
}

static akd_status parse_value(const struct key *key, const char *text, uint64_t *value,
                              struct failure *failure) {
    if (key->kind == VALUE_GROUP) {
        const struct group *group = getgrnam(text);
        if (group)
            *value = group->gr_gid;
        else if (!parse_count(text, value) || *value >= UINT32_MAX)
            return fail(failure, AKD_BAD_ARGUMENT, "there is no group \"%s\"", text);
    } else if (key->kind == VALUE_COUNT) {
        if (!parse_count(text, value) || *value < key->lowest || *value > key->highest)
            return fail(failure, AKD_BAD_ARGUMENT,
                        "%s is \"%s\", but must be a whole number from %ju to %ju", key->name, text,
                        (uintmax_t)key->lowest, (uintmax_t)key->highest);
    } else if (!parse_bytes(text, key->kind == VALUE_HOST_BYTES ? machine_memory_bytes() : 0,
                            value)) {
        return fail(failure, AKD_BAD_ARGUMENT,
                    "%s is \"%s\", but must be a size such as 512M or 1.5G%s", key->name, text,
                    key->kind == VALUE_HOST_BYTES ? ", or a share such as 25%" : "");
    }
    return AKD_OK;
}

static struct quota *find_user(const struct config *config, uint64_t user) {
    for (size_t at = 0; at < config->user_count; at++)
        if (config->users[at].user == user)
            return &config->users[at].quota;
    return NULL;
}

static akd_status open_user(struct config *config, const char *name, void **section,
                            struct failure *failure) {
    const struct passwd *entry = getpwnam(name);
    uint64_t user = entry ? entry->pw_uid : 0;
    if (!entry && (!parse_count(name, &user) || user >= UINT32_MAX))
        return fail(failure, AKD_BAD_ARGUMENT, "there is no user \"%s\"", name);
    if ((*section = find_user(config, user)))
        return AKD_OK;
    struct user_quota *users = reallocarray(config->users, config->user_count + 1, sizeof *users);
    if (!users)
        return fail_errno(failure, "cannot list another user");
    config->users = users;
    users[config->user_count].user = (uint32_t)user;
    *section = &users[config->user_count++].quota;
    unset_all(*section, quota_keys);
    return AKD_OK;
}

static akd_status apply(struct config *config, const char *heading, const char *name,
                        const char *text, struct failure *failure) {
    void *section = &config->everyone;
    const struct key *key = quota_keys;
    if (strcasecmp(heading, "akd") == 0 || !*heading) {
        section = config;
        key = daemon_keys;
    } else if (strncasecmp(heading, "user ", 5) == 0) {
        TRY(open_user(config, heading + 5 + strspn(heading + 5, " "), &section, failure));
    } else if (strcasecmp(heading, "users") != 0) {
        return fail(failure, AKD_BAD_ARGUMENT,
                    "the section [%s] is not [akd], [users] or [user NAME]", heading);
    }
    while (key->name && strcasecmp(key->name, name) != 0)
        key++;
    if (!key->name)
        return fail(failure, AKD_BAD_ARGUMENT, "[%s] has no setting \"%s\"",
                    *heading ? heading : "akd", name);
    if (*field_of(section, key) != CONFIG_UNSET)
        return fail(failure, AKD_BAD_ARGUMENT, "%s is set twice", key->name);
    return parse_value(key, text, field_of(section, key), failure);
}

struct config_parser {
    struct config *config;
    struct failure *failure;
    FILE *file;
    int line, failed_line;
};

/* inih would take an indented line for more of the one before, and a '#' for part of a value. */
static char *read_line(char *line, int size, void *context) {
    struct config_parser *parser = context;
    (void)!fscanf(parser->file, "%*[ \t]");
    if (!fgets(line, size, parser->file))
        return NULL;
    parser->line++;
    size_t kept = strcspn(line, "#;");
    if (line[kept] && !strchr(line, '\n'))
        (void)!fscanf(parser->file, "%*[^\n]%*c");
    line[kept] = '\0';
    return line;
}

static int on_setting(void *context, const char *heading, const char *name, const char *text) {
    struct config_parser *parser = context;
    if (!parser->failed_line &&
        apply(parser->config, heading, name, text, parser->failure) != AKD_OK)
        parser->failed_line = parser->line;
    return !parser->failed_line;
}

static akd_status read_file(struct config *config, const char *path, struct failure *failure) {
    struct config_parser parser = {config, failure, fopen(path, "re"), 0, 0};
    if (!parser.file)
        return fail_errno(failure, "cannot read %s", path);
    int line = ini_parse_stream(read_line, &parser, on_setting, &parser);
    akd_status status = ferror(parser.file) ? fail_errno(failure, "cannot read %s", path) : AKD_OK;
    fclose(parser.file);
    if (line == 0 || status != AKD_OK)
        return status;
    return fail(failure, AKD_BAD_ARGUMENT, "%s, line %d: %s", path, line,
                line == parser.failed_line ? failure->message
                                           : "expected [section] or name = value");
}

static void fill_in(void *section, const void *usual, const struct key *keys) {
    for (; keys->name; keys++)
        if (*field_of(section, keys) == CONFIG_UNSET)
            *field_of(section, keys) = *field_of((void *)usual, keys);
}

akd_status config_load(struct config *config, const char *path, struct failure *failure) {
    *config = (struct config){0};
    unset_all(config, daemon_keys);
    unset_all(&config->everyone, quota_keys);
    if (path && read_file(config, path, failure) != AKD_OK) {
        config_free(config);
        return failure_status(failure);
    }
    struct config usual = {.threads = 0,
                           .memory = machine_memory_bytes() / 100 * USUAL_MEMORY_PERCENT,
                           .device_memory = CONFIG_UNSET,
                           .hang_seconds = USUAL_HANG_SECONDS,
                           .worker_idle_seconds = USUAL_WORKER_IDLE_SECONDS,
                           .group = CONFIG_UNSET};
    fill_in(config, &usual, daemon_keys);
    return AKD_OK;
}

void config_free(struct config *config) {
    free(config->users);
    config->users = NULL;
    config->user_count = 0;
}

struct quota config_quota(const struct config *config, uint32_t user, bool shared) {
    uint64_t most = shared ? config->memory / 2 : config->memory;
    struct quota usual = {most, most, CONFIG_UNSET, USUAL_JOBS, USUAL_CONNECTIONS, USUAL_WEIGHT};
    const struct quota *own = find_user(config, user);
    struct quota quota = own ? *own : config->everyone;
    fill_in(&quota, &config->everyone, quota_keys);
    fill_in(&quota, &usual, quota_keys);
    return quota;
}
