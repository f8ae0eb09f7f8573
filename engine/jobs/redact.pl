# Copies its input, with each line of $SANDBAR_REDACT replaced wherever it occurs.
# They come longest first. Only a tail that could still become one is held back.
my @secrets = split /\n/, $ENV{SANDBAR_REDACT};
my $starts = join "\n", '', @secrets;
my $any = join '|', map { quotemeta } @secrets;
$any = qr/$any/;
my $text = '';

sub undecided_from {
	my $from = shift;
	for my $least (length($text) - length($secrets[0]), rindex($text, "\n") + 1) {
		$from = $least if $least > $from;
	}
	for my $at ($from .. length($text) - 1) {
		my $tail = substr $text, $at;
		next if index($starts, "\n$tail") < 0;
		return $at if grep { length > length $tail and index($_, $tail) == 0 } @secrets;
	}
	return length $text;
}

while (1) {
	my $more = sysread STDIN, $text, 65536, length $text;
	my ($clean, $done, $held) = ('', 0, $more ? undecided_from(0) : length $text);
	while ($text =~ /$any/g and $-[0] < $held) {
		$clean .= substr($text, $done, $-[0] - $done) . '[redacted]';
		$done = $+[0];
		$held = undecided_from($done) if $done > $held;
	}
	$clean .= substr $text, $done, $held - $done;
	$text = substr $text, $held;
	substr($clean, 0, syswrite(STDOUT, $clean) || exit 1) = '' while length $clean;
	last unless $more;
}
