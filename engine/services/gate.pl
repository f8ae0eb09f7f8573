# Stands between a service's port and its Unix socket, and passes only requests that
# carry the secret. It knows just the secret's SHA-256, and uses only perl-base.
use strict;
use IO::Select;
use IO::Socket::INET;
use IO::Socket::UNIX;

# With a folder of pages, the service itself is asked only for WebSockets.
my ($dir, $port, $hash, $pages, $front) = @ARGV;
my %types = (html => 'text/html', js => 'text/javascript', css => 'text/css', svg => 'image/svg+xml', json => 'application/json');

sub put {
	my ($to, $data) = @_;
	while (length $data) {
		substr $data, 0, syswrite($to, $data) // exit, '';
	}
}

sub answer {
	my ($client, $status, $header, $body) = @_;
	put $client, "HTTP/1.1 $status\r\n$header\r\nContent-Length: " . length($body) . "\r\nConnection: close\r\n\r\n$body";
	exit;
}

sub refuse { answer $_[0], $_[1], 'Content-Type: text/plain', "sandbar: $_[2]\n" }

sub holds_secret {
	my ($secret) = $_[0] =~ /^X-Sandbar-Service: *(\w{1,200})\r$/mi or return 0;
	local $SIG{CHLD} = 'DEFAULT';
	open my $check, '|-', 'sh', '-c', '[ "$(sha256sum)" = "$1  -" ]', 'sh', $hash or return 0;
	print $check $secret;
	return close $check;
}

# A provider's gateway would reuse an open connection for a stranger's request.
sub closing { $_[0] =~ s/^(Connection|Keep-Alive):.*\n//gmir =~ s/\r\n\z/Connection: close\r\n\r\n/r }

sub take_head { $_[0] =~ s/\A(.*?\r\n\r\n)//s ? $1 : undef }

sub serve_page {
	my ($client, $path) = @_;
	answer $client, '302 Found', "Location: $front", '' if $path eq '/';
	my $file;
	$path !~ /\.\./ && -f "$pages$path" && open $file, '<:raw', "$pages$path" or refuse $client, '404 Not Found', 'no such page';
	local $/;
	answer $client, '200 OK', 'Content-Type: ' . ($types{ $path =~ s/.*\.//r } // 'application/octet-stream'), scalar <$file>;
}

# Passes on the client's body and no more, unless the service accepts a WebSocket.
sub relay {
	my ($client, $service, $sent, $allowed) = @_;
	my ($reply, $answered) = ('', 0);
	my $ends = IO::Select->new($client, $service);
	while (1) {
		my $part = substr $sent, 0, $allowed, '';
		$allowed -= length $part;
		put $service, $part;
		exit if length $sent > 65536;
		for my $from ($ends->can_read) {
			sysread $from, my $data, 65536 or exit;
			if ($from == $client) { $sent .= $data; next }
			$reply .= $data;
			while (!$answered && defined(my $head = take_head $reply)) {
				my ($status) = $head =~ / (\d{3})/;
				($answered, $allowed) = ($status != 100, $status == 101 ? 2**53 : $allowed);
				put $client, $status < 200 ? $head : closing $head;
			}
			put $client, substr $reply, 0, length $reply, '' if $answered;
		}
	}
}

sub serve {
	my ($client) = @_;
	my ($sent, $head) = ('');
	alarm 30;
	until (defined($head = take_head $sent)) {
		length $sent < 65536 && sysread $client, $sent, 16384, length $sent or exit;
	}
	holds_secret $head or refuse $client, '401 Unauthorized', 'this service opens only through `sandbar preview --open`';
	alarm 0;
	$head =~ s/^X-Sandbar-Service:.*\n//gmi;
	refuse $client, '411 Length Required', 'a body needs a Content-Length' if $head =~ /^Transfer-Encoding:/mi;
	my $upgrade = $head =~ /^Upgrade: *websocket/mi;
	my $paged = $pages && !$upgrade;
	my $service = $paged ? -S "$dir/socket" : IO::Socket::UNIX->new(Peer => "$dir/socket");
	$service or refuse $client, '502 Bad Gateway', "the service is not running; its log is $dir/log";
	serve_page $client, $head =~ /\A\S+ (\/[^?\s]*)/ if $paged;
	put $service, $upgrade ? $head : closing $head;
	relay $client, $service, $sent, $head =~ /^Content-Length: *(\d+)/mi ? $1 : 0;
}

my $listener = IO::Socket::INET->new(LocalPort => $port, Listen => 128, ReuseAddr => 1) or die "port $port: $!\n";
open my $mark, '>', "$dir/listening" or die "$dir: $!\n";
close $mark;
$SIG{CHLD} = 'IGNORE';
while (1) {
	my $client = $listener->accept or sleep 1, next;
	next if fork // 1;
	close $listener;
	# TCP_NODELAY, since keys and echoes are small.
	setsockopt $client, 6, 1, 1;
	serve $client;
}
