// Looks names up on one channel of c-ares, with its default settings. docs/probes.md has the protocol.

#define _GNU_SOURCE
#include <ares.h>
#include <netdb.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

static const char *why(int status) {
    switch (status) {
    case ARES_ENOTFOUND: return "nxdomain";
    case ARES_ENODATA: return "nodata";
    case ARES_ETIMEOUT: return "timeout";
    case ARES_ESERVFAIL: return "servfail";
    case ARES_EREFUSED: return "refused";
    case ARES_ECONNREFUSED: return "rejected";
    default: return ares_strerror(status);
    }
}

static void report(void *id, int status, int timeouts, struct ares_addrinfo *found) {
    char address[NI_MAXHOST];
    (void)timeouts;

    flockfile(stdout);
    if (status == ARES_SUCCESS) {
        printf("%s ok", (char *)id);
        for (struct ares_addrinfo_node *one = found->nodes; one; one = one->ai_next) {
            getnameinfo(one->ai_addr, one->ai_addrlen, address, sizeof address, NULL, 0, NI_NUMERICHOST);
            printf(" %s", address);
        }
    } else {
        printf("%s error %s", (char *)id, why(status));
    }
    putchar('\n');
    fflush(stdout);
    funlockfile(stdout);
    ares_freeaddrinfo(found);
    free(id);
}

int main(void) {
    ares_channel_t *channel;
    struct ares_options options = {.evsys = ARES_EVSYS_DEFAULT};
    // Sorting would connect a socket to each address, which is no part of a look-up.
    struct ares_addrinfo_hints hints = {.ai_family = AF_UNSPEC, .ai_flags = ARES_AI_NOSORT};
    char line[512];

    ares_library_init(ARES_LIB_INIT_ALL);
    int status = ares_init_options(&channel, &options, ARES_OPT_EVENT_THREAD);
    if (status != ARES_SUCCESS) {
        fprintf(stderr, "cannot start c-ares: %s\n", ares_strerror(status));
        return 1;
    }
    while (fgets(line, sizeof line, stdin)) {
        char *name = line, *id = strdup(strsep(&name, " "));
        ares_getaddrinfo(channel, strsep(&name, "\n"), NULL, &hints, report, id);
    }
}
