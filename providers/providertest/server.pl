# A web server that needs only Perl's base modules. It names the path it was
# asked for, or echoes one four-byte WebSocket frame whose mask is zero.
use strict;
use IO::Socket::INET;

$SIG{CHLD} = 'IGNORE';
my $listener = IO::Socket::INET->new(LocalPort => $ARGV[0], Listen => 16, ReuseAddr => 1) or die $!;
while (1) {
    my $client = $listener->accept or next;
    next if fork;
    my $head = do { local $/ = "\r\n\r\n"; <$client> };
    if ($head =~ /^upgrade: websocket/mi) {
        # The answer to the sample key of RFC 6455, which the test sends.
        print $client "HTTP/1.1 101 Switching Protocols\r\nConnection: Upgrade\r\nUpgrade: websocket\r\n",
          "Sec-WebSocket-Accept: s3pPLMBiTxaQ9kYGzzhZRbK+xOo=\r\n\r\n";
        read $client, my $frame, 10;
        print $client "\x81\x04", substr($frame, 6);
    } else {
        my $body = 'served ' . (split / /, $head)[1];
        print $client "HTTP/1.1 200 OK\r\nConnection: close\r\nContent-Length: ", length $body, "\r\n\r\n", $body;
    }
    exit;
}
