// outages PORT [FROM TO]...: a DNS server on loopback that answers 192.0.2.1, but is silent in the given stretches, in
// microseconds since the first query. It goes by the kernel's time of arrival, so its own delays do not move an outage.

#include <arpa/inet.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/socket.h>
#include <sys/time.h>

static const unsigned char RECORD[] = {0xc0, 12, 0, 1, 0, 1, 0, 0, 0, 30, 0, 4, 192, 0, 2, 1};

int main(int count, char **arguments) {
    if (count < 2) return 2;
    struct sockaddr_in peer = {AF_INET, htons(atoi(arguments[1])), {htonl(INADDR_LOOPBACK)}, {0}};
    int on = 1, server = socket(AF_INET, SOCK_DGRAM, 0), next = 2;
    if (setsockopt(server, SOL_SOCKET, SO_TIMESTAMP, &on, sizeof on) || bind(server, (void *)&peer, sizeof peer)) {
        perror("outages");
        return 1;
    }
    puts("listening");
    fflush(stdout);

    for (long long first = 0;;) {
        unsigned char packet[512 + sizeof RECORD];
        _Alignas(struct cmsghdr) char control[CMSG_SPACE(sizeof(struct timeval))];
        struct iovec part = {packet, 512};
        struct msghdr message = {&peer, sizeof peer, &part, 1, control, sizeof control, 0};
        ssize_t length = recvmsg(server, &message, 0);
        struct cmsghdr *stamp = CMSG_FIRSTHDR(&message);
        if (length < 12 || !stamp) return 1;

        struct timeval arrival;
        memcpy(&arrival, CMSG_DATA(stamp), sizeof arrival);
        long long at = arrival.tv_sec * 1000000LL + arrival.tv_usec;
        if (!first) first = at;
        while (next + 1 < count && at - first >= atoll(arguments[next + 1])) next += 2;
        if (next + 1 < count && at - first >= atoll(arguments[next])) continue;

        // The answer takes the place of the query's OPT record, after the name, its end, the type and the class.
        length = 12 + strnlen((char *)packet + 12, length - 12) + 5;
        if (length > 512) return 1;
        packet[11] = 0;
        packet[2] |= 0x80;
        packet[7] = 1;
        memcpy(packet + length, RECORD, sizeof RECORD);
        sendto(server, packet, length + sizeof RECORD, 0, (void *)&peer, sizeof peer);
    }
}
