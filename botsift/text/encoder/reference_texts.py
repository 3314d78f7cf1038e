"""Synthetic posts that calibrate int8, validate a precision and fingerprint the encoder's code."""

# Do not edit: every int8 vector depends on these texts, and so do stored bundles.
CALIBRATION_TEXTS = (
    "Good morning everyone! Coffee first, then the long list of things I said I'd do yesterday.",
    "RT @citydesk: BREAKING: Council votes 7-2 to close the bridge https://t.co/x9Kq2LmB7a",
    "@sam_k @river_fan92 no way, that was NEVER a penalty face with tears of joy",
    "WIN a FREE phone!!! Follow + retweet to enter #giveaway #win #free http://bit.ly/3fT8z",
    "Mum of two | nurse | runner | opinions my own | she/her",
    "ok",
    "Buongiorno a tutti, oggi piove e il treno è di nuovo in ritardo…",
    "今日はとても暑いですね。水分補給を忘れずに！",
    "$ABC $XYZ up 14.5% pre-market, target 120 by Q3 2021 📈🚀",
    "I can’t believe they cancelled it.\n\nSix seasons, and we still don’t know who did it 😭",
    "Новая статья о погоде на выходные: будет снег",
    "Our report finds that rural schools lost a fifth of their teachers in ten years. Read it here",
    "¿Alguien sabe a qué hora empieza el partido? ⚽",
    "صباح الخير يا أصدقاء",
    "thx 4 the follow :) check out my new mixtape & tell me what u think <3",
    "“Be patient with yourself” — a note on my desk that I keep ignoring",
)
# Similar in language and style, like one data set's posts: a small spread exposes rounding errors.
VALIDATION_TEXTS = (
    "The library on Mill Street opens again on Saturday, with longer hours https://t.co/Ab3dE9fGh1",
    "RT @weatherwatch: Strong winds expected along the coast tonight, please stay off the pier",
    "@jo_writes thank you so much, that really made my day",
    "We are hiring! Two roles in our support team, remote is fine. Apply by Friday #jobs",
    "Third time this week that the bus just didn't turn up. Walking it is",
    "RT @matchday: What a finish. Down by ten at half time and they win it in the last minute",
    "New episode is out now. We talk about sleep, screens and why nobody reads the manual",
    "@the_baker_22 is the shop open on Sunday? Asking for a very hungry friend",
    "Get 50% off all trainers this weekend only, use code RUN50 at checkout https://t.co/Zz81kQpW0c",
    "Proud of our students, who raised over $3,000 for the food bank this month",
    "Honestly the sequel was better than the first one and I will not be taking questions",
    "The senate is expected to vote on the budget later today. Follow our live coverage",
)
# Short, multilingual and over-length, so that most changes to tokenisation, truncation or pooling
# change a vector.
FINGERPRINT_TEXTS = (
    *CALIBRATION_TEXTS[1:10],
    " two  spaces, <s> &amp; a\ttab ",
    " ".join(VALIDATION_TEXTS * 3),
)
