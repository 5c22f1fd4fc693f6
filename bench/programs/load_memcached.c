/* load_memcached PORT REQUESTS: the same sets, gets and increments each time, on loopback. */
#include <arpa/inet.h>
#include <netinet/tcp.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

enum { CONNECTIONS = 32, KEYS = 20000, VALUE_SIZE = 100 };

static void require(int holds, const char *what)
{
	if (holds)
		return;
	perror(what);
	exit(1);
}

static int open_connection(int port)
{
	struct sockaddr_in address = {
		AF_INET, htons((uint16_t)port), {htonl(INADDR_LOOPBACK)}, {0}};
	int fd = socket(AF_INET, SOCK_STREAM, 0), yes = 1;
	require(fd >= 0 && connect(fd, (struct sockaddr *)&address, sizeof(address)) == 0,
		"connect");
	setsockopt(fd, IPPROTO_TCP, TCP_NODELAY, &yes, sizeof(yes));
	return fd;
}

static void send_request(int fd, unsigned long dice)
{
	char text[2 * VALUE_SIZE];
	unsigned long key = (dice >> 8) % KEYS, kind = dice % 10;
	int size = kind < 3   ? snprintf(text, sizeof(text), "set key%lu 0 0 %d\r\n%0*lu\r\n", key,
					 VALUE_SIZE, VALUE_SIZE, key)
		   : kind < 9 ? snprintf(text, sizeof(text), "get key%lu\r\n", key)
			      : snprintf(text, sizeof(text), "incr key%lu 1\r\n", key);
	require(write(fd, text, (size_t)size) == size, "write");
}

static void read_reply(int fd)
{
	char text[4 * VALUE_SIZE];
	size_t size = 0;
	do {
		ssize_t more = read(fd, text + size, sizeof(text) - 1 - size);
		require(more > 0, "read");
		size += (size_t)more;
		text[size] = '\0';
	} while (text[size - 1] != '\n' || (text[0] == 'V' && !strstr(text, "END\r\n")));
}

int main(int argc, char **argv)
{
	require(argc == 3, "usage");
	int connections[CONNECTIONS];
	for (int i = 0; i < CONNECTIONS; i++)
		connections[i] = open_connection((int)strtol(argv[1], NULL, 10));
	unsigned long state = 1, requests = strtoul(argv[2], NULL, 10);
	/* Each connection always has one request under way. */
	for (unsigned long i = 0; i < requests + CONNECTIONS; i++) {
		state = state * 6364136223846793005UL + 1442695040888963407UL;
		if (i >= CONNECTIONS)
			read_reply(connections[i % CONNECTIONS]);
		if (i < requests)
			send_request(connections[i % CONNECTIONS], state >> 32);
	}
	return 0;
}
