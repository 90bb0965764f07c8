from suffice_cvat.functions import nuclio


def init_context(context):
    context.user_data.answer = nuclio.detector()


def handler(context, event):
    return context.user_data.answer(context, event)
