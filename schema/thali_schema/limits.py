"""Input past these limits is refused at once."""

REQUEST_BYTES = 64 * 2**20
PHOTO_BYTES = 25 * 2**20
PHOTO_PIXELS = 120_000_000
PHOTOS = 10
TEXT_CHARACTERS = 20_000
ID_CHARACTERS = 256
FIELDS = 500
METADATA_CHARACTERS = 200_000  # names and values together
JSON_VALUES = 1_200_000  # in a request: a full batch with every field has fewer
FIELD_NAME_CHARACTERS = 1_000
BATCH_COMPLAINTS = 1_000
PAGE_ITEMS = 1_000
WAIT_SECONDS = 300
VOICE_NOTES = 20
SOUND_BYTES = 16 * 2**20  # WhatsApp's own limit
SOUND_SECONDS = 15 * 60
MESSAGES = 1_000
MESSAGE_CHARACTERS = 100_000  # of one complaint, together
