"""The words of the synthetic newsroom. Every name and event in them is made up."""

TOWNS = (
    "Alderwick",
    "Brackenford",
    "Corvale",
    "Dunmarsh",
    "Eastmere",
    "Fennick",
    "Glenhollow",
    "Harrowgate Bay",
)

DESKS = {
    ("sport", "football"): (
        ("{town} United", "{town} Rovers", "{town}’s teenage striker", "{town}’s veteran goalkeeper"),
        ("snatch a late cup win", "fined after derby brawl", "in transfer talks", "through on penalties"),
    ),
    ("sport", "cycling"): (
        ("{town} sprinter", "{town} cycling team", "Climber from {town}", "{town} time-trial champion"),
        (
            "wins the mountain stage",
            "crashes out of the tour",
            "takes the leader’s jersey",
            "drops the peloton",
        ),
    ),
    ("business", "markets"): (
        ("{town} bank shares", "Bonds of {town} Steel", "{town} shipping stocks", "Pension funds in {town}"),
        (
            "slide as interest rates rise",
            "rally on strong earnings",
            "hit a two-year high",
            "wobble on inflation",
        ),
    ),
    ("business", "housing"): (
        (
            "House prices in {town}",
            "{town} rents",
            "Mortgage costs for {town} buyers",
            "Flat sales in {town}",
        ),
        (
            "climb for a sixth month",
            "fall as new homes open",
            "squeeze first-time buyers",
            "level off at last",
        ),
    ),
    ("science", "space"): (
        ("{town} astronomers", "{town} observatory staff", "Rocket engineers in {town}", "{town} stargazers"),
        (
            "spot a distant comet",
            "track a tumbling asteroid",
            "prepare for a moon landing",
            "map a new galaxy",
        ),
    ),
    ("science", "climate"): (
        (
            "{town} climate researchers",
            "Oceanographers off {town}",
            "{town} ecologists",
            "Forecasters in {town}",
        ),
        (
            "warn of rising seas",
            "record the hottest summer",
            "link drought to emissions",
            "measure glacier melt",
        ),
    ),
    ("politics", "elections"): (
        ("{town} mayor", "Opposition leader in {town}", "{town}’s youngest candidate", "{town} coalition"),
        (
            "leads the polls",
            "demands a ballot recount",
            "stumbles in election debate",
            "woos undecided voters",
        ),
    ),
    ("politics", "schools"): (
        ("{town} teachers", "Parents in {town}", "{town} head teachers", "Pupils across {town}"),
        (
            "protest at school budget cuts",
            "back smaller classes",
            "question exam reform",
            "win a new curriculum",
        ),
    ),
    ("culture", "film"): (
        ("{town} director", "Actress from {town}", "{town} film studio", "{town} screenwriter"),
        (
            "takes the festival prize",
            "shoots a thriller sequel",
            "tops the box office",
            "unveils a documentary",
        ),
    ),
    ("culture", "music"): (
        ("{town} jazz quartet", "{town} orchestra", "Singer from {town}", "{town} punk band"),
        (
            "releases a surprise album",
            "sells out farewell concert",
            "announces a world tour",
            "tops the charts",
        ),
    ),
    ("living", "food"): (
        ("{town} chef", "Bakery in {town}", "{town} street kitchen", "{town}’s oldest restaurant"),
        (
            "shares a winter soup recipe",
            "perfects the sourdough loaf",
            "goes vegetarian",
            "revives a fish stew",
        ),
    ),
    ("living", "health"): (
        ("{town} doctors", "Nurses in {town}", "{town} sleep researchers", "Dietitians in {town}"),
        (
            "urge flu vaccination",
            "say daily walks protect the heart",
            "trial a migraine drug",
            "rethink back pain",
        ),
    ),
}
"""For each category and subcategory, the subjects and the predicates of its headlines."""
