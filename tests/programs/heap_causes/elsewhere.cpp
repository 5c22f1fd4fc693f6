extern void *volatile kept;

void *elsewhere()
{
	return kept = new char[90];
}
