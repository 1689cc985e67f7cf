// Looks names up with musl's getaddrinfo, each on a thread of its own. docs/probes.md has the protocol.

#define _GNU_SOURCE
#include <netdb.h>
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

static void *look_up(void *line) {
    char *name = line, *id = strsep(&name, " "), address[NI_MAXHOST];
    struct addrinfo hints = {.ai_socktype = SOCK_STREAM}, *found;
    int error = getaddrinfo(strsep(&name, "\n"), NULL, &hints, &found);

    flockfile(stdout);
    if (error) {
        const char *why = error == EAI_NONAME ? "nxdomain" : error == EAI_NODATA ? "nodata" : gai_strerror(error);
        printf("%s error %s", id, why);
    } else {
        printf("%s ok", id);
        for (struct addrinfo *one = found; one; one = one->ai_next) {
            getnameinfo(one->ai_addr, one->ai_addrlen, address, sizeof address, NULL, 0, NI_NUMERICHOST);
            printf(" %s", address);
        }
        freeaddrinfo(found);
    }
    putchar('\n');
    fflush(stdout);
    funlockfile(stdout);
    free(line);
    return NULL;
}

int main(void) {
    char line[512];
    while (fgets(line, sizeof line, stdin)) {
        pthread_t thread;
        if (pthread_create(&thread, NULL, look_up, strdup(line))) {
            fputs("cannot start a thread\n", stderr);
            return 1;
        }
        pthread_detach(thread);
    }
}
