// send-only PORT: asks loopback for db.example from a fresh port every 10 ms, as the default probe does, and reads nothing.

#include <arpa/inet.h>
#include <stdlib.h>
#include <sys/socket.h>
#include <time.h>
#include <unistd.h>

static const char QUERY[] = "\0\1\1\0\0\1\0\0\0\0\0\0\2db\7example\0\0\1\0\1";

int main(int count, char **arguments) {
    if (count < 2) return 2;
    struct sockaddr_in server = {AF_INET, htons(atoi(arguments[1])), {htonl(INADDR_LOOPBACK)}, {0}};
    struct timespec next;
    clock_gettime(CLOCK_MONOTONIC, &next);
    for (;;) {
        int client = socket(AF_INET, SOCK_DGRAM, 0);
        if (sendto(client, QUERY, sizeof QUERY - 1, 0, (void *)&server, sizeof server) < 0) return 1;
        next.tv_nsec += 10000000;
        next.tv_sec += next.tv_nsec / 1000000000;
        next.tv_nsec %= 1000000000;
        clock_nanosleep(CLOCK_MONOTONIC, TIMER_ABSTIME, &next, NULL);
        close(client);
    }
}
